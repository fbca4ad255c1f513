// The cookies that a request carries (RFC 6265, section 4.2).
#pragma once

#include <span>

#include "core/http/request.h"

namespace velocity {

// Calls `visit` with each "name=value". Nothing is trimmed or decoded, since a caller may have to
// read it just as PHP would.
void for_each_cookie(std::span<const Field> fields, auto visit) {
  for (const Field& field : fields) {
    if (!equals_ignoring_case(field.name, "Cookie")) continue;
    for (std::string_view rest = field.value; !rest.empty();) visit(take_until(rest, ';'));
  }
}

}  // namespace velocity
