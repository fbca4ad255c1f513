// The response cache's figures, as JSON.
#pragma once

#include <string>

#include "instances/shared/config/edge_config.h"

namespace velocity {

bool has_cache(const EdgeConfig& config);

std::string format_cache(const Scoreboard& scoreboard, const EdgeConfig& config);

}  // namespace velocity
