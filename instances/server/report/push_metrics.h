// The metrics of the hubs and of the cluster. Each adds nothing where that is off.
#pragma once

#include "instances/server/report/exposition.h"

namespace velocity {

void expose_push(Exposition& out, const Scoreboard& scoreboard);
void expose_cluster(Exposition& out, const Scoreboard& scoreboard);

}  // namespace velocity
