// Makes a request's head from the fields of an HTTP/2 stream, under the rules of HTTP/1. What only
// HTTP/2 forbids, such as a repeated or missing pseudo-field, is the frame decoder's to refuse.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/codec/request_checks.h"

namespace velocity {

class Http2Head {
 public:
  Http2Head() = default;
  Http2Head(const Http2Head&) = delete;
  Http2Head& operator=(const Http2Head&) = delete;

  // Neither part may hold a NUL. Beyond the limits it only counts.
  void add(Field field);
  void add_malformed(Field field);
  [[nodiscard]] std::optional<Refusal> finish(bool body_follows);
  // Frees the head, which is empty from then on.
  void release() {
    head_ = {.version = HttpVersion::k2};
    std::string{}.swap(text_);
    std::string{}.swap(cookies_);
    bytes_ = 0;
  }

  // Complete after a finish() that refused nothing. Its method is set after any.
  [[nodiscard]] const RequestHead& head() const { return head_; }
  // What the fields so far would take in HTTP/1.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::string text_;  // Names and values, each ended by a NUL.
  std::string cookies_;
  RequestHead head_{.version = HttpVersion::k2};
  std::size_t bytes_ = 0;
  std::size_t field_count_ = 0;
  std::optional<Refusal> refusal_;
};

constexpr std::size_t field_line_bytes(Field field) {
  return field.name.size() + field.value.size() + std::string_view{": \r\n"}.size();
}

}  // namespace velocity
