// What keeps several applications apart, and what that demands of their files.
#pragma once

#include <span>

#include "instances/cli/doctor/finding.h"
#include "instances/supervisor/lifecycle/plan.h"

namespace velocity::doctor {

// Whether instances, which run as another user, can serve what the application can read.
Findings check_instance_access(const Plan& plan, const ApplicationPlan& application);
// What the `chosen` applications share with any other: a user, a group, or the sight of `env`.
Findings check_boundaries(const Plan& plan, std::span<const PlannedApplication> chosen);

}  // namespace velocity::doctor
