// /Q/api/workers: every worker of every instance, as JSON.
#pragma once

#include <string>

#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity {

std::string format_workers(const Scoreboard& scoreboard);

}  // namespace velocity
