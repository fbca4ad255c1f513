// Whom PHP runs as, and what that user can and cannot reach.
#pragma once

#include "instances/cli/doctor/finding.h"
#include "instances/supervisor/lifecycle/plan.h"

namespace velocity::doctor {

Findings check_permissions(const ApplicationPlan& plan);
// What is not one application's.
Findings check_permissions(const Plan& plan);

}  // namespace velocity::doctor
