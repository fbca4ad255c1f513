// Resolves the links in an application's paths, once for each release.
#pragma once

#include "core/system/fd.h"
#include "instances/shared/config/release_config.h"

namespace velocity {

Result<ReleasePaths> resolve_paths(const ApplicationSettings& settings, const Identity& reader);

// With no more than the reader's rights, since the application may have chosen where its links
// lead. No descriptor if it cannot be reached.
Fd open_directory(const ServedDirectory& directory, const Identity& reader);

}  // namespace velocity
