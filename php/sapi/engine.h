// PHP, as the rest of velocity-php sees it. Nothing here bails out into its caller.
#pragma once

#include "core/base/result.h"
#include "core/protocol/control.h"
#include "core/protocol/worker_messages.h"
#include "core/protocol/zygote_config.h"
#include "php/response.h"

namespace velocity {

// Once, in the zygote.
Result<control::ZygoteReady> start_engine(const ZygoteConfig& config);

// Runs a request to the end of `response` and resets PHP. `body_file` is -1 unless the body came
// as a descriptor. False when this worker has had to retire.
[[nodiscard]] bool run_script(const ScriptRequest& message, int body_file, Response& response);

// Before a worker exits, so that databases do not log its connections as aborted.
void close_persistent_connections();

}  // namespace velocity
