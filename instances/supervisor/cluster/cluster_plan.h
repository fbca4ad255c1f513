// All that can be worked out for velocity-cluster before it starts.
#pragma once

#include <memory>
#include <optional>

#include "instances/shared/config/cluster_config.h"
#include "instances/shared/config/edge_config.h"
#include "instances/supervisor/process/program.h"

namespace velocity {

struct ClusterPlan {
  ClusterConfig config;  // But for what only the keeper knows.
  std::shared_ptr<const Program> program;
};

// Nothing for a server that is in no cluster.
Result<std::optional<ClusterPlan>> plan_cluster(const ServerSettings& settings,
                                                const EdgeConfig& edge);

}  // namespace velocity
