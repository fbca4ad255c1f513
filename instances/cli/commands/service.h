// The commands that control the server that a pid file names.
#pragma once

#include "instances/cli/arguments/arguments.h"

namespace velocity {

Result<int> run_start(const settings::Invocation& invocation, const CommandOptions& options);
Result<int> run_stop(const settings::Invocation& invocation, const CommandOptions& options);
Result<int> run_reload(const settings::Invocation& invocation, const CommandOptions& options);
Result<int> run_restart(const settings::Invocation& invocation, const CommandOptions& options);
Result<int> run_cache_clear(const settings::Invocation& invocation, const CommandOptions& options);
Result<int> run_task(const settings::Invocation& invocation, const CommandOptions& options);
Result<int> run_status(const settings::Invocation& invocation, const CommandOptions& options);

}  // namespace velocity
