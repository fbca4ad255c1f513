// An instance: one loop that accepts, reads and answers, with its own pool.
#pragma once

#include "core/system/fd.h"
#include "instances/shared/config/instance_config.h"
#include "instances/shared/logs/log_buffer.h"
#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity {

// Whether it must pass health.path before it reports that it is ready.
enum class Probation { kNone, kHealthCheck };

// For a fresh fork of the supervisor. It gives up all else that it inherited. `access_lines` is
// null if the access log is off.
[[noreturn]] void run_instance(const InstanceConfig& config, Scoreboard& scoreboard, unsigned index,
                               LogBuffer* access_lines, Probation probation, pid_t supervisor,
                               Fd channel);

}  // namespace velocity
