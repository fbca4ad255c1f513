// /Q/metrics: the figures of all instances, in Prometheus's text format.
#pragma once

#include <string>

#include "instances/shared/config/edge_config.h"
#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity {

inline constexpr std::string_view kMetricsMediaType = "text/plain; version=0.0.4; charset=utf-8";

std::string format_metrics(const Scoreboard& scoreboard, const EdgeConfig& config);

}  // namespace velocity
