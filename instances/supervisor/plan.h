// All that can be worked out from the settings before any process starts.
#pragma once

#include "core/protocol/control.h"
#include "core/protocol/zygote_config.h"
#include "instances/instance/instance_config.h"

namespace velocity {

struct Plan {
  InstanceConfig instance;
  ZygoteConfig zygote;
  std::string identity_origin;
};

// On a reload, `serving` is the plan in force.
Result<Plan> make_plan(Settings settings, const Plan* serving);

// Adds what depends on the loaded PHP, such as the pool's automatic size.
Result<> complete_plan(Plan& plan, const control::ZygoteReady& php, pid_t zygote);

std::string describe_pool(const Plan& plan);

}  // namespace velocity
