// Copies of what otherwise lives only as long as a call or a client.
#pragma once

#include <forward_list>
#include <string>

#include "instances/server/exchange/exchange.h"

namespace velocity {

// The views that it returns stay valid when it is moved.
class TextCopies {
 public:
  TextCopies() = default;
  TextCopies(TextCopies&&) = default;
  TextCopies& operator=(TextCopies&&) = default;

  std::string_view copy(std::string_view text) {
    if (blocks_.empty() || blocks_.front().capacity() - blocks_.front().size() < text.size()) {
      blocks_.emplace_front().reserve(std::max(text.size(), kBlockBytes));
      bytes_ += blocks_.front().capacity();
    }
    std::string& block = blocks_.front().append(text);
    return std::string_view{block}.substr(block.size() - text.size());
  }

  Field copy(Field field) { return {copy(field.name), copy(field.value)}; }

  RequestHead copy(RequestHead head) {
    for (std::string_view* text : {&head.method, &head.target, &head.host}) *text = copy(*text);
    for (Field& field : head.fields) field = copy(field);
    return head;
  }

  Script copy(Script script) {
    script.name = copy(script.name);
    script.path_info = copy(script.path_info);
    script.aliased_name = copy(script.aliased_name);
    script.variables = copy(script.variables);
    script.ini_values = copy(script.ini_values);
    script.cache_variant = copy(script.cache_variant);
    if (script.query) script.query = copy(*script.query);
    return script;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  static constexpr std::size_t kBlockBytes = 512;

  std::forward_list<std::string> blocks_;
  std::size_t bytes_ = 0;
};

}  // namespace velocity
