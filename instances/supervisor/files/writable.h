// The directories that PHP and the instances write to: `writable`, and those of the caches.
#pragma once

#include <set>

#include "core/base/result.h"
#include "core/settings/settings.h"
#include "core/system/privileges.h"

namespace velocity {

struct WritableDirectory {
  std::string_view key;  // Of the setting that names it.
  std::string path;
};

std::vector<WritableDirectory> writable_directories(const ApplicationSettings& settings);
std::vector<WritableDirectory> writable_directories(const CompressionSettings& settings);

// Creates the missing ones and, as root, gives them with their content to `worker`. What must be
// left alone only gets a warning, so that PHP cannot block the next start by planting a link.
// Files of `other_users` are left too, unless the whole directory was that user's.
Result<> hand_over_writable(const std::vector<WritableDirectory>& directories,
                            const Identity& worker, const std::string& pid_file,
                            const std::set<uid_t>& other_users = {});

// A new Exponential installation lacks the directory that its velocity.ini names for the pid file.
// Any other pid file's directory must exist.
Result<> make_pid_directory(const ServerSettings& settings);

}  // namespace velocity
