#include "instances/supervisor/users/writable_owners.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "core/base/log.h"

namespace velocity {
namespace {

using Users = std::vector<std::optional<uid_t>>;

std::ptrdiff_t common_steps(const std::filesystem::path& one, const std::filesystem::path& other) {
  return std::distance(one.begin(),
                       std::mismatch(one.begin(), one.end(), other.begin(), other.end()).first);
}

std::optional<std::size_t> application_that_owns(const std::filesystem::path& path,
                                                 const Users& users) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0 || status.st_uid == 0) return std::nullopt;
  const auto found = std::ranges::find(users, status.st_uid);
  if (found == users.end()) return std::nullopt;
  return found - users.begin();
}

// That the first application owns the directory says nothing: an earlier start may have given it.
std::size_t likely_application(std::filesystem::path path, const Users& users) {
  if (const std::size_t owner = application_that_owns(path, users).value_or(0); owner != 0) {
    return owner;
  }
  while (path.has_relative_path()) {
    path = path.parent_path();
    if (const auto owner = application_that_owns(path, users)) return *owner;
  }
  return 0;
}

// One of another user, whose root lies in the directory, or nearer to it than any root of `user`.
// It goes by the roots as they are named, since their users decide where the links lead.
const ApplicationSettings* find_rival(const std::filesystem::path& path, std::optional<uid_t> user,
                                      const Settings& settings, const Users& users) {
  const ApplicationSettings* rival = nullptr;
  std::ptrdiff_t own_steps = 0;
  std::ptrdiff_t rival_steps = 0;
  for (std::size_t i = 0; i < users.size(); ++i) {
    const std::ptrdiff_t steps = common_steps(path, settings.applications[i].root);
    if (users[i] == user) {
      own_steps = std::max(own_steps, steps);
    } else if (steps > rival_steps) {
      rival = &settings.applications[i];
      rival_steps = steps;
    }
  }
  return rival_steps > own_steps || rival_steps == common_steps(path, path) ? rival : nullptr;
}

// False if it stays with the first application.
bool reassign(const std::string& named, Settings& settings, const Users& users) {
  if (named.empty()) return false;
  std::filesystem::path path = std::filesystem::path{named}.lexically_normal();
  if (!path.has_filename()) path = path.parent_path();

  const std::size_t owner = likely_application(path, users);
  if (const ApplicationSettings* rival = find_rival(path, users[owner], settings, users)) {
    log::warning("{} is handed to nobody, since it may belong to {}; list it in a host's writable",
                 named, rival->name);
    return true;
  }
  if (owner != 0) settings.applications[owner].writable.push_back(named);
  return owner != 0;
}

}  // namespace

void assign_top_level_writable(Settings& settings, const Users& users) {
  if (std::ranges::count(users, users.front()) == std::ssize(users)) return;
  const ApplicationSettings& top = settings.top_level;
  ApplicationSettings& first = settings.applications.front();

  // A first host has the top level's appCache.dir in its list.
  std::vector<std::string> listed = top.writable;
  listed.push_back(top.app_cache_dir);
  for (const std::string& path : listed) {
    if (!reassign(path, settings, users)) continue;
    const auto entry = std::ranges::find(first.writable, path);
    if (entry != first.writable.end()) first.writable.erase(entry);
    if (!first.is_host() && first.app_cache_dir == path) first.app_cache_dir.clear();
  }
  if (first.cache_dir == top.cache_dir && reassign(top.cache_dir, settings, users)) {
    first.inherits_cache_dir = true;
  }
}

}  // namespace velocity
