// All that can be worked out from the settings before any process starts.
#pragma once

#include "core/protocol/control.h"
#include "core/protocol/zygote_config.h"
#include "instances/shared/config/instance_config.h"
#include "instances/supervisor/jobs/background.h"
#include "instances/supervisor/keys/https_plan.h"

namespace velocity {

struct Plan {
  InstanceConfig instance;
  ZygoteConfig zygote;
  std::optional<HttpsPlan> https;
  BackgroundPlan background;
  std::string identity_origin;
  bool is_reload = false;
  std::string size_reason;  // Empty unless the size is automatic.
};

// On a reload, `serving` is the plan in force. Changes nothing, and asks nobody.
Result<Plan> make_plan(Settings settings, const Plan* serving);

// Adds what depends on the loaded PHP, such as the pool's automatic size. At the first start it
// may wait for an answer from the terminal.
Result<> complete_plan(Plan& plan, const control::ZygoteReady& php, pid_t zygote);

std::string describe_mode(const Plan& plan, const control::WarmState& warm);
std::vector<std::string_view> report_lines(const control::WarmState& warm);
std::string describe_pool(const Plan& plan);

}  // namespace velocity
