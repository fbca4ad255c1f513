// /Q/api/workers: every worker of every instance, as JSON.
#pragma once

#include <string>

#include "instances/shared/config/instance_config.h"
#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity {

std::string format_workers(const Scoreboard& scoreboard, const InstanceConfig& config);

}  // namespace velocity
