// The first process: it binds the listeners, starts the others and restarts any that dies.
#pragma once

#include <functional>

#include "core/base/result.h"
#include "core/settings/settings.h"

namespace velocity {

// Called at the start and for each reload.
using SettingsLoader = std::function<Result<Settings>()>;

// Serves until it is told to stop, and returns the exit status.
int supervise(const SettingsLoader& load_settings);

}  // namespace velocity
