// `check --url`: shows whether a warm-up changes pages, and what it leaves for requests to do.
#pragma once

#include <span>

#include "instances/supervisor/lifecycle/plan.h"

namespace velocity {

// Prints as it goes, and returns the exit status.
Result<int> check_urls(const Plan& plan, std::span<const std::string> urls,
                       std::string_view usual_host);

}  // namespace velocity
