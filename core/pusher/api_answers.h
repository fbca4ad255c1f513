// The bodies of the HTTP API's answers.
#pragma once

#include <chrono>
#include <functional>

#include "core/pusher/api.h"
#include "core/pusher/occupancy.h"

namespace velocity::pusher {

struct CachedData {
  std::string_view data;
  std::chrono::seconds time_to_live;
};
using FindCached = std::function<std::optional<CachedData>(std::string_view channel)>;

// JSON. An attribute that a channel cannot have is left out.
std::string answer_query(const Query& query, const Occupancy& occupancy,
                         const FindCached& find_cached);

}  // namespace velocity::pusher
