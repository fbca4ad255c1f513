// The fields that are meant for one connection, and that a proxy must not pass on (RFC 9110,
// section 7.6.1).
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/http/request.h"
#include "core/http/syntax.h"

namespace velocity {

class HopByHopFields {
 public:
  // It keeps views of their values.
  explicit HopByHopFields(std::span<const Field> fields) {
    for (auto [name, list] : fields) {
      if (!equals_ignoring_case(name, "Connection")) continue;
      while (!list.empty()) note_option(trim(take_until(list, ',')));
    }
    std::ranges::sort(named_, precedes);  // A head has room for thousands.
  }

  [[nodiscard]] bool contain(std::string_view name) const {
    return contains_ignoring_case(kAlways, name) ||
           std::ranges::binary_search(named_, name, precedes);
  }
  [[nodiscard]] bool ask_to_close() const { return closes_; }
  [[nodiscard]] bool ask_to_keep_alive() const { return keeps_alive_; }

 private:
  static constexpr auto kAlways = std::to_array<std::string_view>(
      {"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
       "TE", "Trailer", "Transfer-Encoding", "Upgrade"});

  static bool precedes(std::string_view one, std::string_view other) {
    return std::ranges::lexicographical_compare(one, other, {}, to_lower, to_lower);
  }

  void note_option(std::string_view option) {
    if (equals_ignoring_case(option, "close")) {
      closes_ = true;
    } else if (equals_ignoring_case(option, "keep-alive")) {
      keeps_alive_ = true;
    } else {
      named_.push_back(option);
    }
  }

  std::vector<std::string_view> named_;
  bool closes_ = false;
  bool keeps_alive_ = false;
};

}  // namespace velocity
