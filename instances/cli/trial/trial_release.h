// Tries whether a server could start from a plan, while the one that it is to replace still runs.
#pragma once

#include "instances/supervisor/lifecycle/plan.h"

namespace velocity::trial {

// Fails for all that would fail a reload, health.path included. If `pid_file` names no server in
// service, there is nothing to lose, and only what would stop a start is tried.
Result<> try_replacement(const Plan& plan, const std::string& pid_file);

}  // namespace velocity::trial
