// Makes applications and their sites out of the top level and the hosts.
#pragma once

#include "core/settings/table.h"

namespace velocity::settings {

// Such a host is an application.
bool has_root(const HostEntry& entry);

// Each host inherits from the top level, and then its preset fills in what is still unset.
Result<Settings> make_applications(Scopes top);

}  // namespace velocity::settings
