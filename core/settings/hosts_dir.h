// Q.webserver.hostsDir, where shop.example.json holds the settings of the host shop.example.
#pragma once

#include "core/settings/table.h"

namespace velocity::settings {

// In the order of their names. It passes over what editors and package managers leave behind, and
// warns of any other file that does not end in .json.
Result<std::vector<HostEntry>> read_hosts_dir(const std::string& directory,
                                              std::vector<std::string>& warnings);

}  // namespace velocity::settings
