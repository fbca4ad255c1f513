// The token, as the commands handle it.
#pragma once

#include "instances/cli/arguments/arguments.h"

namespace velocity {

// Takes the token out of /proc/PID/environ, and shuts this user's other processes out of this one.
// getenv() still finds it.
void conceal_token_variable();

// A start record notes that the environment had a token, but not the token. This puts it back:
// that of the running server, else that of the `given` environment.
Result<> restore_token(settings::Invocation& recorded, const settings::Invocation& given,
                       const std::string& pid_file);

Result<int> run_token(const settings::Invocation& invocation, const CommandOptions& options);

}  // namespace velocity
