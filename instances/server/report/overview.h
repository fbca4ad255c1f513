// /Q/api/overview: what the control panel shows but for the workers, as JSON.
#pragma once

#include <string>

#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity {

std::string format_overview(const Scoreboard& scoreboard, bool caches);

}  // namespace velocity
