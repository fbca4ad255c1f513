// A request's Authorization field (RFC 9110, section 11.6.2).
#pragma once

#include "core/http/request.h"

namespace velocity {

// What follows the scheme. Nothing without the field, or if that names another scheme.
inline std::optional<std::string_view> find_credentials(const RequestHead& request,
                                                        std::string_view scheme) {
  std::string_view field = request.find("Authorization").value_or("");
  if (!equals_ignoring_case(take_until(field, ' '), scheme)) return std::nullopt;
  return trim(field);
}

}  // namespace velocity
