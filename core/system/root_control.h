// Paths that nobody but root can change.
#pragma once

#include <filesystem>

#include "core/base/result.h"

namespace velocity {

// As realpath(), but it fails at the first step that someone other than root could change. The
// steps before it therefore stay as they were seen, and going by name leaves no race.
Result<std::filesystem::path> resolve_if_only_root_controls(const std::filesystem::path& path);

// Whether that holds for a regular file, and for its content too.
bool only_root_controls_file(const std::filesystem::path& path);

}  // namespace velocity
