// Gathers the settings from flags, files and the environment.
#pragma once

#include <string>
#include <vector>

#include "core/settings/assignments.h"

namespace velocity::settings {

// How the server was started. It stays the same through reloads, while the files may change.
struct Invocation {
  std::vector<Flag> flags;
  Variables environment;
  std::string directory;  // The working directory.
};

// Reads the files anew at each call. An error names the place, the value and what is allowed.
Result<Settings> load(const Invocation& invocation, std::vector<std::string>& warnings);

}  // namespace velocity::settings
