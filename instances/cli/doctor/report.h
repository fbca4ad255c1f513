// The doctor's findings as text.
#pragma once

#include "instances/cli/doctor/finding.h"

namespace velocity::doctor {

// What several applications have in common is told once. Of many, only what needs a fix is told.
std::string format_report(const Findings& findings);

}  // namespace velocity::doctor
