// An instance: one loop that accepts, reads and answers, with a pool for each release that is
// awake.
#pragma once

namespace velocity {

// The program's whole life, when the supervisor has started it with kInstanceFlag.
[[noreturn]] void run_instance();

}  // namespace velocity
