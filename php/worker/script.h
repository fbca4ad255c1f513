// One request, from PHP's request startup to its shutdown. Nothing here bails out into its caller.
#pragma once

#include "core/protocol/worker_messages.h"
#include "php/request/response.h"
#include "php/request/worker_state.h"

namespace velocity {

// Runs a request to the end of `response` and resets PHP. `body_file` is -1 unless the body came
// as a descriptor. False when this worker has had to retire.
[[nodiscard]] bool run_script(const ScriptRequest& message, int body_file, Response& response,
                              WorkerState& worker);

}  // namespace velocity
