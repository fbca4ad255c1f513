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

}  // namespace velocity
