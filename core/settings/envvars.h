#pragma once

#include <map>
#include <string>
#include <string_view>

namespace velocity::settings {

using Variables = std::map<std::string, std::string>;

// Reads lines of `[export ]NAME=value`, with optional quotes and # comments. The file is written
// for a shell but never run: nothing is expanded, and lines of any other form are passed over.
Variables parse_envvars(std::string_view text);

}  // namespace velocity::settings
