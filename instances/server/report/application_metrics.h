// The families of /Q/metrics that go by application.
#pragma once

#include "instances/server/report/exposition.h"
#include "instances/shared/config/edge_config.h"

namespace velocity {

// One that has neither woken, failed nor had a request has no series, and one that sleeps has none
// for its pool.
void expose_applications(Exposition& out, const Scoreboard& scoreboard, const EdgeConfig& config);

}  // namespace velocity
