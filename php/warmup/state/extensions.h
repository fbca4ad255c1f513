// PHP's extensions end their request with the warm-up, and start one for each request that
// continues it. Both steps may bail out.
#pragma once

namespace velocity {

// In the zygote, while its output and its SAPI request are still active.
void suspend_extensions();
// Once the request's superglobals exist, which is when PHP starts them. It needs no visitor.
void resume_extensions();

// By an extension, as the warm-up was suspended.
bool is_opened_by_request_end(int descriptor);

// Whether a debugger or a profiler watches calls begin and end. It takes the first call for the
// start of the script, and Xdebug crashes at the end of one that began in an earlier request. So
// no script may then be suspended in the warm-up, to go on in requests.
bool extensions_observe_calls();

}  // namespace velocity
