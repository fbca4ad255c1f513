// Acts on what operators ask of the instances.
#pragma once

#include "instances/supervisor/edge/edge.h"
#include "instances/supervisor/watch/watcher.h"

namespace velocity {

control::Answer answer_ask(Edge& edge, Watcher& watcher, const control::Ask& ask);

}  // namespace velocity
