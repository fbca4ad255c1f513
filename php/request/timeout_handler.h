// What a worker does when it is told that a request has timed out: it logs where the script
// is, and kills itself and the programs that it started. Until then this costs nothing.
#pragma once

namespace velocity {

// Once, before PHP starts.
void install_timeout_handler();

// Where a script that was running when the signal came can be described, or would end unlogged.
void die_if_timed_out();

}  // namespace velocity
