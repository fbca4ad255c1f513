// How a process lets the supervisor measure it, when the supervisor may not look into it: it opens
// its own smaps_rollup, which shows sizes and no content, and sends that with control::MemoryFile.
#pragma once

#include "core/system/fd.h"

namespace velocity {

// Whether this process has CAP_SYS_PTRACE, with which it can open the file of any other.
bool may_measure_others();

Fd open_own_memory_file();

// For a new worker, on the socket of its zygote's channel to the supervisor. If that stays full
// for a second, the worker goes unmeasured. One that is dumpable has no need to, and sends nothing.
void send_own_memory_file(int socket);

}  // namespace velocity
