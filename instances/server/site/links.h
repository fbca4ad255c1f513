// Which links a site follows: those that end in its root or in a directory of followSymlinks, and
// those on a way that nobody but root can have laid or can change, as Debian's packages have them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "instances/shared/config/release_config.h"

namespace velocity {

// `path` is a full one below the site's root, and `real_path` is where it ended. A refusal has the
// code EACCES, and says what would allow it.
Result<> check_link(const std::string& root, const SymlinkPolicy& policy, const std::string& path,
                    std::string_view real_path);

// A link must not give PHP source a name that passes for something else. Both paths are of a file.
Result<> check_link_to_source(std::string_view path, std::string_view real_path);

struct RootSurvey {
  std::vector<std::string> refused_links;  // A line for each, and one for any that are left out.
  std::vector<std::string> htaccess_directories;  // Below the root, without a trailing slash.
};

// Searches all that requests can reach.
RootSurvey survey_root(const ReleasePaths& paths);

}  // namespace velocity
