// What the applications of one instance share. It lives until the process exits.
#pragma once

#include "instances/server/application/hubs.h"
#include "instances/server/application/pool_totals.h"
#include "instances/server/site/site.h"
#include "instances/shared/config/edge_config.h"
#include "uring/loop_channel.h"

namespace velocity::server {

struct Services {
  uring::Loop& loop;
  const EdgeConfig& config;
  uring::LoopChannel& supervisor;
  Scoreboard::Writer& scoreboard;
  OwnRoutes* own_routes;  // Null when admin.listen has taken /Q/ away.
  cpu_set_t worker_cpus;
  uring::Task& on_pool_ended;

  MediaTypes media_types{config.media_types};
  Compression compression{loop, config.settings};
  ReverseProxy proxy{loop, config, scoreboard};
  FileCache::Budget files;
  PasswordVerifier passwords{loop};
  cache::CacheServices caches{loop, compression, scoreboard, config.cache_memory_mb* kMiB};
  Hubs hubs{loop};
  PoolTotals pools{scoreboard.gauges()};
  std::uint64_t detached_file_bytes = 0;  // Of requests that wait for the supervisor.
  unsigned pending_max = 0;  // For all pools without a maxPending of their own, together.

  [[nodiscard]] bool has_several_applications() const { return config.applications.size() > 1; }
  // For the log, which names no application if there is only one.
  [[nodiscard]] std::string_view label_of(const EdgeApplication& application) const {
    return has_several_applications() ? std::string_view{application.name} : "";
  }
};

}  // namespace velocity::server
