// Jobs and tasks as JSON, the same in `velocity status` and in /Q/api/overview.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "instances/shared/scoreboard/background.h"

namespace velocity {

nlohmann::ordered_json describe_jobs(const std::vector<BackgroundFacts>& jobs);
nlohmann::ordered_json describe_tasks(const std::vector<BackgroundFacts>& tasks);

}  // namespace velocity
