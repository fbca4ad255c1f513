// What a worker does when its instance says that a request has timed out: it logs where the script
// is, and kills itself and the programs that it started. Until then this costs nothing.
#pragma once

namespace velocity {

// Once, before PHP starts.
void listen_for_timeouts();

// Where a script that was running when the word came can be described, or would end unheard.
void die_if_timed_out();

}  // namespace velocity
