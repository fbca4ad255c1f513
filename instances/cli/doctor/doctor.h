// `velocity doctor`: what this machine allows a server with these settings. It changes nothing.
#pragma once

#include "instances/cli/arguments/arguments.h"

namespace velocity {

// Exits with 1 only for what would stop the server.
Result<int> run_doctor(const settings::Invocation& invocation, const CommandOptions& options);

}  // namespace velocity
