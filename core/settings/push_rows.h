// The settings of the hub.
#pragma once

#include "core/settings/table.h"

namespace velocity::settings {

std::vector<Setting> push_rows();

// Gives each face for which a host without a root has settings of its own a space of its own.
void set_spaces_apart(const HostEntry& entry, PushSettings& push);

// Whether each face of each site has all that it needs, or nothing.
Result<> check_push(const ApplicationSettings& application);

}  // namespace velocity::settings
