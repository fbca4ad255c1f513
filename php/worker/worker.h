// A worker's life: it takes one request at a time from its instance, until the channel ends.
// All of its own state is on its stack.
#pragma once

#include "core/system/fd.h"

namespace velocity {

struct WorkerFds {
  Fd channel;
  Fd ring;
  Fd lifeline;  // The read end of a pipe that only the instance holds open for writing.
};

// In a new child of the zygote, which leads its own process group.
[[noreturn]] void run_worker(WorkerFds fds);

}  // namespace velocity
