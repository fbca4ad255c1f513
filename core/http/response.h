// A response's head, whatever protocol will carry it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/http/request.h"

namespace velocity {

struct ResponseHead {
  int status = 200;
  std::string_view reason;        // Empty for the usual one.
  std::span<const Field> fields;  // Without Date, Server, framing and connection fields.
  std::optional<std::uint64_t> content_length;
  std::string_view accel_redirect;  // Of a script: what to send in its place.
  std::string_view accel_expires;   // Of a script: how long to cache it.

  // RFC 9110, section 8.6.
  [[nodiscard]] bool states_length() const { return content_length && status != 204; }
};

inline constexpr std::string_view kServerName = "velocity";

// Empty for a status that has none.
std::string_view reason_phrase(int status);

// RFC 9110, section 6.4.1.
constexpr bool status_allows_body(int status) {
  return status >= 200 && status != 204 && status != 304;
}

}  // namespace velocity
