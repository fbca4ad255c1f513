#include "instances/shared/report/push.h"

#include <nlohmann/json.hpp>

#include "instances/shared/scoreboard/push_board.h"

namespace velocity {
namespace {

constexpr std::size_t kHubsShownMax = 100;  // The panel asks each second.

nlohmann::ordered_json describe_hub(const PushFigures& hub) {
  return {{"subscribers", hub.subscribers},
          {"published", hub.published},
          {"delivered", hub.delivered},
          {"drops", hub.drops}};
}

}  // namespace

std::vector<PushFigures> read_push(const Scoreboard& scoreboard) {
  std::vector<PushFigures> hubs;
  std::vector<ApplicationFigures> all;
  for (std::size_t index = 0; index < scoreboard.applications().size(); ++index) {
    if (scoreboard.push().logs(index) == nullptr) continue;
    if (all.empty()) all = scoreboard.application_figures();
    const ApplicationFigures& own = all[index];
    hubs.push_back({scoreboard.applications().name(index), own.subscribers, own.push_published,
                    own.push_delivered, own.push_drops});
  }
  return hubs;
}

PushFigures sum_of_hubs(const std::vector<PushFigures>& hubs) {
  PushFigures sum;
  for (const PushFigures& hub : hubs) {
    sum.subscribers += hub.subscribers;
    sum.published += hub.published;
    sum.delivered += hub.delivered;
    sum.drops += hub.drops;
  }
  return sum;
}

nlohmann::ordered_json describe_push(std::vector<PushFigures> hubs) {
  if (hubs.empty()) return nullptr;
  nlohmann::ordered_json out = describe_hub(sum_of_hubs(hubs));
  std::ranges::stable_sort(hubs, std::greater{}, &PushFigures::subscribers);
  hubs.resize(std::min(hubs.size(), kHubsShownMax));
  for (const PushFigures& hub : hubs) {
    out["applications"].push_back(describe_hub(hub));
    out["applications"].back()["name"] = hub.application;
  }
  return out;
}

}  // namespace velocity
