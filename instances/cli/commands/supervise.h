// velocity supervise: one job without a server, on this process's own standard descriptors.
#pragma once

#include "instances/cli/arguments/arguments.h"

namespace velocity {

Result<int> run_supervise(const settings::Invocation& invocation, const CommandOptions& options);

}  // namespace velocity
