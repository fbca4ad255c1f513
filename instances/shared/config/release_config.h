// What an instance is told of one release of an application. Its paths are resolved once, so that
// no request mixes two releases.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/settings/application.h"
#include "core/system/privileges.h"

namespace velocity {

// One that files are served from.
struct ServedDirectory {
  std::string path;                  // A real one.
  std::vector<std::string> aliases;  // Under which links may name it.
};

// All paths are real ones, with no trailing slash.
struct ReleasePaths {
  std::string root;
  SymlinkPolicy follow_symlinks;
  std::map<std::string, std::string> accel_mappings;
  std::map<std::string, std::string> aliases;  // By the name that their rules give them.
  std::vector<ServedDirectory> directories;    // All of the above, and perhaps their project's.
  Identity reader;                             // Nothing is served that this user could not read.
  // Those of all applications, or null. A .htaccess may name no file of another.
  std::shared_ptr<const std::vector<std::string>> all_roots;
};

struct PoolConfig {
  PoolSettings settings;
  bool timeout_is_set = false;  // Otherwise request_timeout is only a default.
  Duration worker_start_limit = std::chrono::seconds{5};
  Duration worker_lifetime_min{};  // Before that, max_requests replaces no worker.
};

struct HealthConfig {
  std::string path;  // Empty for no check.
  std::string host;
  // The path is the top level's, and this application may have no such page.
  bool is_inherited = false;
};

struct ReleaseConfig {
  ReleasePaths paths;
  PoolConfig pool;
  HealthConfig health;
  Duration idle_timeout{};  // 0 if it never sleeps.
};

}  // namespace velocity
