// Finds what a request's Host stands for, among names and wildcards such as *.example.com.
#pragma once

#include <array>
#include <string>
#include <unordered_map>

#include "core/http/authority.h"

namespace velocity {

template <class Value>
class HostMap {
 public:
  // `name` is in lower case. Of two values for one name, the first stays.
  void add(const std::string& name, Value value) { values_.emplace(name, std::move(value)); }

  // Like a certificate, it is found by the name itself, else the longest wildcard. Null for none.
  [[nodiscard]] const Value* find(std::string_view authority) const {
    std::string_view sent = host_of(authority);
    if (sent.ends_with('.')) sent.remove_suffix(1);
    if (sent.size() > kNameBytesMax) return nullptr;
    std::array<char, kNameBytesMax> lower;
    const std::string_view name{lower.data(),
                                std::ranges::transform(sent, lower.data(), to_lower).out};

    auto found = values_.find(name);
    for (std::size_t dot = 0;
         found == values_.end() && (dot = name.find('.', dot + 1)) != std::string_view::npos;) {
      lower[dot - 1] = '*';
      found = values_.find(name.substr(dot - 1));
    }
    return found == values_.end() ? nullptr : &found->second;
  }

 private:
  static constexpr std::size_t kNameBytesMax = 253;  // RFC 1035, section 2.3.4.

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, Value, Hash, std::equal_to<>> values_;
};

}  // namespace velocity
