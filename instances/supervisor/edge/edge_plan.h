// All that can be worked out for an edge before any instance starts.
#pragma once

#include <memory>
#include <optional>

#include "instances/shared/config/edge_config.h"
#include "instances/supervisor/keys/https_plan.h"
#include "instances/supervisor/process/program.h"
#include "instances/supervisor/sizing/fit.h"

namespace velocity {

struct EdgePlan {
  EdgeConfig config;
  std::shared_ptr<const Program> program;
  // A reload changes the rest without new instances.
  std::optional<HttpsPlan> https;
  Identity socket_owner;
  StopSettings stop;
  bool limits_drains = false;  // The user has set stopTimeout, which then holds after a reload too.
  Fit fit;
};

}  // namespace velocity
