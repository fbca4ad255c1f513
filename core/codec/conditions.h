// Conditional GET and HEAD requests (RFC 9110, section 13).
#pragma once

#include <ctime>
#include <string_view>

#include "core/http/request.h"

namespace velocity {

struct Validators {
  std::string_view etag;  // Strong, with its quotes.
  std::time_t modified = 0;
};

enum class Precondition { kPassed, kNotModified, kFailed };

Precondition check_preconditions(const RequestHead& request, const Validators& current);

// False when If-Range names another version, so that Range must be ignored.
bool if_range_holds(const RequestHead& request, const Validators& current);

}  // namespace velocity
