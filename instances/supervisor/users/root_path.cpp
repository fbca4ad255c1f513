#include "instances/supervisor/users/root_path.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>
#include <span>

#include "core/system/fd.h"
#include "instances/supervisor/users/accounts.h"

namespace velocity {
namespace {

constexpr std::size_t kLinksToRootMax = 40;  // As in the kernel.

struct WayToRoot {
  std::vector<struct stat> steps;  // Of the real path, from / to the root.
  std::vector<uid_t> link_makers;
  std::vector<uid_t> movers;  // Who could have brought a directory of the way from elsewhere.
};

// Whoever can write to a directory can move it below one of their own, with all that it holds.
void enter(WayToRoot& way, const struct stat& directory) {
  if ((directory.st_mode & S_IWOTH) != 0) {
    for (const struct stat& above : way.steps) way.movers.push_back(above.st_uid);
  }
  way.steps.push_back(directory);
}

// Each step is taken from a descriptor, so that no link can be swapped in unseen.
Result<WayToRoot> follow_way(const std::filesystem::path& path) {
  WayToRoot way;
  Fd reached;
  std::size_t links = 0;
  for (std::deque<std::filesystem::path> names{path.begin(), path.end()}; !names.empty();) {
    const std::filesystem::path name = std::move(names.front());
    names.pop_front();
    if (name.empty() || name == ".") continue;
    Fd next{::openat(reached.borrow(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    struct stat status {};
    if (!next || ::fstat(next.borrow(), &status) != 0) {
      return fail_errno("cannot use {} as the document root", path.native());
    }
    if (!S_ISLNK(status.st_mode)) {
      if (name == "/") way.steps.clear();
      if (name == "..") way.steps.resize(std::max<std::size_t>(way.steps.size(), 2) - 2);
      enter(way, status);
      reached = std::move(next);
      continue;
    }

    // The owner of its directory may have moved another user's link there.
    if (status.st_uid != 0) {
      way.link_makers.insert(way.link_makers.end(), {status.st_uid, way.steps.back().st_uid});
    }
    std::array<char, PATH_MAX + 1> text{};
    if (++links > kLinksToRootMax || ::readlinkat(next.borrow(), "", text.data(), PATH_MAX) < 0) {
      return fail("cannot use {} as the document root: its links form a loop", path.native());
    }
    const std::filesystem::path target = text.data();
    names.insert(names.begin(), target.begin(), target.end());
  }
  if (way.steps.empty()) return fail("there is no document root");
  return way;
}

// Such a user can already replace what lies below it, and gains nothing by a link.
bool deploys_in(uid_t user, const struct stat& directory) {
  if (directory.st_uid == user) return true;
  if ((directory.st_mode & (S_IWGRP | S_IWOTH | S_ISVTX)) != S_IWGRP) return false;
  const std::vector<gid_t> groups =
      Accounts{}.identity_of(user, own_group_of(user).value_or(user)).groups;
  return std::ranges::count(groups, directory.st_gid) > 0;
}

}  // namespace

Result<RootOwner> examine_root(const std::string& path) {
  const Result<WayToRoot> way = follow_way(path);
  if (!way) return fail(way.error());
  RootOwner owner{way->steps.back().st_uid, way->steps.back().st_gid};
  const auto is_other = [&](uid_t user) { return user != 0 && user != owner.uid; };
  const auto above = std::span{way->steps}.first(way->steps.size() - 1);

  for (const uid_t user : way->movers) {
    if (is_other(user)) owner.chosen_by = user;
  }
  for (const uid_t user : way->link_makers) {
    const auto is_theirs = [user](const struct stat& each) { return deploys_in(user, each); };
    if (is_other(user) && std::ranges::none_of(above, is_theirs)) owner.chosen_by = user;
  }
  return owner;
}

}  // namespace velocity
