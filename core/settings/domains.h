// The names whose certificates come by ACME.
#pragma once

#include "core/settings/table.h"

namespace velocity::settings {

std::vector<Setting> domain_rows();

// Completes the list from the hosts, and gives a server with domains the web's own ports.
Result<> settle_domains(ServerSettings& server, const std::vector<HostEntry>& hosts);

}  // namespace velocity::settings
