#include "instances/server/report/cache.h"

#include <nlohmann/json.hpp>

#include "instances/server/report/totals.h"
#include "instances/shared/scoreboard/purge_board.h"

namespace velocity {

bool has_cache(const EdgeConfig& config) {
  return std::ranges::any_of(config.applications,
                             [](const EdgeApplication& each) { return each.cache.cache_enabled; });
}

std::string format_cache(const Scoreboard& scoreboard, const EdgeConfig& config) {
  nlohmann::ordered_json out{{"hits", sum_of(scoreboard, &Counters::cache_hits)},
                             {"staleHits", sum_of(scoreboard, &Counters::cache_stale_hits)},
                             {"misses", sum_of(scoreboard, &Counters::cache_misses)},
                             {"bypasses", sum_of(scoreboard, &Counters::cache_bypasses)},
                             {"evictions", sum_of(scoreboard, &Counters::cache_evictions)},
                             {"pages", sum_of(scoreboard, &Gauges::cache_pages)},
                             {"bytes", sum_of(scoreboard, &Gauges::cache_bytes)}};
  for (std::size_t kind = 0; kind < cache::kPurgeKindNames.size(); ++kind) {
    out["purges"][std::string{cache::kPurgeKindNames[kind]}] =
        scoreboard.purges().counts()[kind].load();
  }
  auto& names = out["applications"] = nlohmann::ordered_json::array();
  for (const EdgeApplication& application : config.applications) {
    if (application.cache.cache_enabled) names.push_back(application.name);
  }
  return out.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

}  // namespace velocity
