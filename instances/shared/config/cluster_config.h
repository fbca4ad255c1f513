// What the supervisor tells velocity-cluster: at its start, and again for each new edge. It sends
// the scoreboard's descriptors with Inherit, and then Configure with a file that holds this and
// the reading end of the ClusterBoard. Drain asks it to leave the cluster and exit.
#pragma once

#include <string>
#include <vector>

#include "core/push/log.h"
#include "core/routing/push_settings.h"
#include "core/system/privileges.h"
#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity {

inline constexpr int kClusterChannelFd = 3;

// A change to any of these takes a new process.
struct ClusterAccess {
  std::string redis;  // A RedisUrl, with its password.
  std::string roots;  // In PEM. Empty for the system's.
  std::string name;

  bool operator==(const ClusterAccess&) const = default;
};

// Servers share the records of a space only if they have the same keys for it. So two that meet on
// one Redis by mistake cannot show each other's private messages.
struct ClusterSpace {
  PushFace face = PushFace::kMercure;
  std::uint64_t space = 0;
  std::uint64_t key_digest = 0;
};

struct ClusterApplication {
  std::string name;
  bool has_cache = false;
  std::vector<ClusterSpace> spaces;
  // Where to begin in each of its logs, unless the process reads those already.
  std::array<push::Position, push::Logs::kCount> positions{};
};

struct ClusterConfig {
  ClusterAccess access;
  Identity identity;
  pid_t supervisor = 0;
  std::uint64_t earlier_processes = 0;  // Of this supervisor.
  bool logs_json = false;
  std::vector<ClusterApplication> applications;  // In the order of the scoreboard's.
  Scoreboard::Layout scoreboard;
};

}  // namespace velocity
