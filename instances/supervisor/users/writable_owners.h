// The top level's writable directories are the first application's. Where applications have
// different users, the list may also name the directories of others.
#pragma once

#include <optional>
#include <vector>

#include "core/settings/settings.h"

namespace velocity {

// Moves each to an application of the user in whose directories it lies. One that may well be
// another user's is handed to nobody, with a warning. `users` are those of the applications.
void assign_top_level_writable(Settings& settings, const std::vector<std::optional<uid_t>>& users);

}  // namespace velocity
