// Whether a worker retires after its request. The verdict travels with the report of the script's
// end, so that the instance never hands a request to a worker that is leaving.
#pragma once

#include "php/request/request.h"

namespace velocity {

// Late in PHP's shutdown. Ends the response and, unless the heap must be counted first, the script.
void report_script_end(Request& request);

// After the shutdown. False when the worker has retired.
[[nodiscard]] bool settle_retirement(Request& request, bool has_shut_down);

}  // namespace velocity
