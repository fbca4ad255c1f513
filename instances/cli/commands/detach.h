// Starts the supervisor in the background.
#pragma once

#include "core/settings/load.h"
#include "instances/supervisor/files/run_files.h"

namespace velocity {

// Gives this process the invocation's directory, environment and umask.
Result<> adopt(const settings::Invocation& invocation);

// Returns once it serves. It logs beside the pid file; until then those lines show here too.
Result<> start_detached(const settings::Invocation& invocation, const RunFiles& files);

Result<Fd> open_log(const RunFiles& files);

}  // namespace velocity
