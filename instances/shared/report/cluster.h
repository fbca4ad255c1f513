// The cluster's state, the same in `velocity status`, the metrics and /Q/api/overview.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "instances/shared/scoreboard/cluster_board.h"

namespace velocity {

struct ClusterFacts {
  bool is_connected = false;
  std::string redis;
  std::string name;
  std::string error;  // Empty while it is connected.
  std::uint64_t other_servers = 0;
  std::uint64_t queued_bytes = 0;
  std::uint64_t connections = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t dropped = 0;
};

// Nothing for a server that is in no cluster, which is null in JSON.
std::optional<ClusterFacts> read_cluster(const ClusterRow& row);
nlohmann::ordered_json describe_cluster(const std::optional<ClusterFacts>& facts);

}  // namespace velocity
