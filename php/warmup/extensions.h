// What PHP's extensions do at the end of the warm-up, and at the start of each request that
// continues it. Both may bail out.
#pragma once

namespace velocity {

// In the zygote, while its output and its SAPI request are still active.
void suspend_extensions();
// Once the request's superglobals exist.
void resume_extensions();

}  // namespace velocity
