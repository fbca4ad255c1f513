// All that can be worked out from the settings before any process starts.
#pragma once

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

}  // namespace velocity
