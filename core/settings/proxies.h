// What the server believes of those in front of it.
#pragma once

#include "core/settings/table.h"

namespace velocity::settings {

std::vector<Setting> proxy_rows();

// Refuses settings that would have no effect, since nobody is trusted.
Result<> check_proxies(const ServerSettings& server);

}  // namespace velocity::settings
