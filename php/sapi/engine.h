// PHP, for the life of the process. Nothing here bails out into its caller.
#pragma once

#include "core/base/result.h"
#include "core/protocol/control.h"
#include "core/protocol/zygote_config.h"
#include "php/request/worker_state.h"

namespace velocity {

// Once, in the zygote.
Result<control::ZygoteReady> start_engine(const ZygoteConfig& config);

// Once, in each worker.
Result<WorkerState> make_worker_state();

// Q.webserver.forkPerRequest.
bool serves_one_request();

// Before a worker exits or rewinds, so that databases do not log its connections as aborted.
void close_persistent_connections();

}  // namespace velocity
