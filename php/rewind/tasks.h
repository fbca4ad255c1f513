// Who else may write to this process's memory. Nothing here allocates.
#pragma once

#include <cstddef>

namespace velocity {

// `threads` is /proc/self/task. The largest number if that cannot be read.
std::size_t count_threads(int threads);

// Beyond the `own` ones. It waits a moment, since one that was just joined is still counted.
bool has_other_threads(int threads, std::size_t own = 1);

// Running, or not yet reaped.
bool has_child();
// Those that have ended.
void reap_children();

// Its own and those of its reaped children: one of vfork() or posix_spawn() writes to this memory.
long count_faults();

// It stays the same while they sleep.
long count_switches_of_other_threads();

}  // namespace velocity
