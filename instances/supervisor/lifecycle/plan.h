// All that can be worked out from the settings before any process starts.
#pragma once

#include <memory>
#include <vector>

#include "core/settings/settings.h"
#include "instances/supervisor/application/application_plan.h"
#include "instances/supervisor/certificates/acme_plan.h"
#include "instances/supervisor/cluster/cluster_plan.h"
#include "instances/supervisor/edge/edge_plan.h"
#include "instances/supervisor/users/server_users.h"

namespace velocity {

struct PlannedApplication {
  std::shared_ptr<const ApplicationSettings> settings;
  Result<ApplicationPlan> plan;  // It can fail only where there are several.
};

struct Plan {
  ServerSettings settings;
  ApplicationSettings top_level;
  PlanContext context;
  EdgePlan edge;
  std::optional<AcmePlan> acme;
  std::optional<ClusterPlan> cluster;
  std::vector<PlannedApplication> applications;  // In the order of the edge's.
  std::vector<std::string> host_names;
  std::vector<Identity> php_users;  // Each once.
};

// What a reload keeps of the server that runs.
struct Serving {
  IdentityOf identity_of = [](const std::string&) { return nullptr; };
  const HttpsPlan* https = nullptr;
};

// Changes nothing, and asks nobody.
Result<Plan> make_plan(Settings settings, const Serving& serving = {});

// But for whom they run as.
Result<EdgeConfig> plan_instances(const Settings& settings, InstanceLayout layout);
EdgeApplication edge_part_of(const ApplicationSettings& settings);
// What an instance needs for the pools of these applications.
PoolNeeds needs_of(const std::vector<const ApplicationPlan*>& plans, const PlanContext& context);

}  // namespace velocity
