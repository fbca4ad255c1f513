// Reads a file of settings.
#pragma once

#include <string>

#include "core/base/result.h"

namespace velocity::settings {

// Without any byte order mark.
Result<std::string> read_text_file(const std::string& path);

}  // namespace velocity::settings
