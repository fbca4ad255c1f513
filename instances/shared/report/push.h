// The hubs' figures, the same in `velocity status`, the metrics and /Q/api/overview.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity {

struct PushFigures {
  std::string application;
  std::uint64_t subscribers = 0;
  std::uint64_t published = 0;
  std::uint64_t delivered = 0;
  std::uint64_t drops = 0;
};

// For each application that has push.
std::vector<PushFigures> read_push(const Scoreboard& scoreboard);
PushFigures sum_of_hubs(const std::vector<PushFigures>& hubs);
// The sums, and the hubs with most subscribers. Null without any hub.
nlohmann::ordered_json describe_push(std::vector<PushFigures> hubs);

}  // namespace velocity
