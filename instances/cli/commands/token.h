// The token and the other secret variables, as the commands handle them.
#pragma once

#include "instances/cli/arguments/arguments.h"

namespace velocity {

// Takes them out of /proc/PID/environ, and shuts this user's other processes out of this one.
// getenv() still finds them.
void conceal_secret_variables();

// A start record notes that the environment had a secret, but not the secret. This puts each back
// from the `given` environment, but prefers the token of the running server.
Result<> restore_secrets(settings::Invocation& recorded, const settings::Invocation& given,
                         const std::string& pid_file);

Result<int> run_token(const settings::Invocation& invocation, const CommandOptions& options);

}  // namespace velocity
