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
  std::string directory;     // The working directory.
  unsigned file_mask = 022;  // The umask.
};

// Reads the files anew at each call. An error names the place, the value and what is allowed.
Result<Settings> load(const Invocation& invocation, std::vector<std::string>& warnings);

// Judges no other setting, so that a server can be stopped whatever has become of those.
Result<std::string> find_pid_file(const Invocation& invocation);

}  // namespace velocity::settings
