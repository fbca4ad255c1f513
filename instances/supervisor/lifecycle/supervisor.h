// The first process: it binds the listeners, starts the others and restarts any that dies.
#pragma once

#include <functional>

#include "core/settings/load.h"

namespace velocity {

// Serves until it is told to stop, and returns the exit status. `on_serving` is called once, when
// it first serves.
int supervise(const settings::Invocation& invocation, const std::function<void()>& on_serving = {});

}  // namespace velocity
