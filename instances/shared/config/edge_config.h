// What the supervisor works out for a set of instances. It never changes while they run.
#pragma once

#include <sched.h>

#include <string>
#include <vector>

#include "core/settings/application.h"
#include "core/settings/server.h"
#include "core/system/privileges.h"
#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity {

inline constexpr const char* kInstanceFlag = "--instance";  // The program's only argument then.
inline constexpr int kInstanceChannelFd = 3;

// Where one instance and its workers may run. Empty sets leave that to the kernel.
struct Placement {
  cpu_set_t instance{};
  cpu_set_t workers{};
};

struct AccessLogConfig {
  std::string path;  // "-" for standard output, or empty for none.
  LogFormat format = LogFormat::kCombined;
};

// The part of an application that no deploy changes.
struct EdgeApplication {
  std::string name;
  std::vector<SiteSettings> sites;
  std::vector<Host> hosts;
  CacheSettings cache;
  bool shares_cache_memory = true;
  AccessLogConfig access_log;
  unsigned push_heartbeat_seconds = 0;

  [[nodiscard]] bool has_push() const { return any_has_push(sites); }
};

struct EdgeConfig {
  EdgeSettings settings;
  std::string event_loop_place;  // Where that was set, for errors.
  Identity identity;
  // Applications run as different users, and instances as none of them.
  bool isolates = false;
  std::vector<Placement> placements;  // One for each instance, or none.
  bool has_spare_cores = false;       // Each instance has a second core to itself.
  std::string media_types;            // The text of /etc/mime.types.
  std::vector<EdgeApplication> applications;

  // These are the top level's.
  bool serves_unknown_hosts = true;  // With the first application. Otherwise they get 404.
  SiteSettings unknown_hosts;        // For the headers of that answer.
  AccessLogConfig access_log;
  std::uint64_t cache_memory_mb = 0;

  [[nodiscard]] bool logs_json() const { return access_log.format == LogFormat::kJson; }
};

// What differs between the instances of an edge. The shared memory comes in this order.
struct InstanceStart {
  std::string edge;  // An encoded EdgeConfig.
  unsigned index = 0;
  pid_t supervisor = 0;
  Scoreboard::Layout scoreboard;
  bool has_log_buffer = false;
};

}  // namespace velocity
