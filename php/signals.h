// Signals in the zygote and its workers. The zygote only blocks them, and leaves dispositions as
// workers need them: PHP notes those once, at its start, and returns to them in every request.
#pragma once

#include "core/base/result.h"
#include "core/system/fd.h"

namespace velocity {

// Call before PHP starts. Returns a signalfd for SIGCHLD and for the signals that a terminal or a
// service manager sends to all processes, and that only the supervisor acts on.
Result<Fd> take_over_signals();

void discard_signals(int signal_fd);

// For a new worker.
void unblock_signals();

}  // namespace velocity
