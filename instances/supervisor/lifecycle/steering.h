// Acts on what operators ask of the instances.
#pragma once

#include "instances/supervisor/lifecycle/server.h"

namespace velocity {

control::Answer answer_ask(Server& server, Edge& edge, const control::Ask& ask);

}  // namespace velocity
