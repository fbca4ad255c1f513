// Judges the settings as a start would, without binding a port or touching a running server.
#pragma once

#include "instances/cli/arguments/arguments.h"
#include "instances/supervisor/lifecycle/plan.h"

namespace velocity {

// Logs the warnings.
Result<Plan> check_settings(const settings::Invocation& invocation);

Result<int> run_check(const settings::Invocation& invocation, const CommandOptions& options);

}  // namespace velocity
