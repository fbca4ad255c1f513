// A copy of a response's head, for when it is sent later than it was given.
#pragma once

#include <string>
#include <vector>

#include "core/http/response.h"

namespace velocity {

class OwnedHead {
 public:
  explicit OwnedHead(const ResponseHead& head) : head_{head} {
    std::size_t bytes = head.reason.size();
    for (const auto& [name, value] : head.fields) bytes += name.size() + value.size();
    text_.reserve(bytes);  // So that no view moves.
    fields_.reserve(head.fields.size());
    for (const auto& [name, value] : head.fields) fields_.push_back({copy(name), copy(value)});
    head_.reason = copy(head.reason);
    head_.fields = fields_;
    head_.accel_redirect = head_.accel_expires = {};
  }
  OwnedHead(const OwnedHead&) = delete;
  OwnedHead& operator=(const OwnedHead&) = delete;

  [[nodiscard]] const ResponseHead& get() const { return head_; }

 private:
  std::string_view copy(std::string_view part) {
    return std::string_view{text_.append(part)}.substr(text_.size() - part.size());
  }

  ResponseHead head_;
  std::string text_;
  std::vector<Field> fields_;
};

}  // namespace velocity
