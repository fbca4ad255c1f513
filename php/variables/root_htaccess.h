// What the root's .htaccess means for a boot that runs before any request. The boot gets its ini
// values, and must take its variables for the request's.
#pragma once

#include <string>
#include <string_view>

#include "core/protocol/zygote_config.h"

namespace velocity::root_htaccess {

// Once, in the zygote. Returns the file's path, or "" if no site reads such files.
std::string load(const ZygoteConfig& config);

// Those outside any <Files> or <If>, as in a ScriptRequest.
std::string_view ini_values();
bool may_set(std::string_view variable);

}  // namespace velocity::root_htaccess
