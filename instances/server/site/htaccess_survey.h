// What `velocity check` says about a root's .htaccess files.
#pragma once

#include "instances/server/site/htaccess_files.h"

namespace velocity {

// A line for each file that refuses its directory, and for each directive that is skipped.
// `directories` are below the root.
std::vector<std::string> describe_htaccess_faults(HtaccessFiles& files,
                                                  std::span<const std::string> directories);

}  // namespace velocity
