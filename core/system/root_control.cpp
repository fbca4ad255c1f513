#include "core/system/root_control.h"

#include <sys/stat.h>

#include <deque>

namespace velocity {
namespace {

namespace fs = std::filesystem;

constexpr int kLinksInPathMax = 40;  // As in the kernel.

// An ACL that lets anyone else write shows in the group's bits.
bool only_root_writes(const struct stat& status) {
  return status.st_uid == 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Others can neither remove a directory of root's from one such as /tmp, nor bring one there. They
// might bring a hard link to any other file.
bool only_root_places(const struct stat& entry, const struct stat& directory) {
  const bool is_sticky = directory.st_uid == 0 && (directory.st_mode & S_ISVTX) != 0;
  return only_root_writes(directory) ||
         (is_sticky && S_ISDIR(entry.st_mode) && only_root_writes(entry));
}

}  // namespace

Result<fs::path> resolve_if_only_root_controls(const fs::path& path) {
  const auto open_to_others = [](const fs::path& directory) {
    return fail("others than root can write to {}", directory.native());
  };
  std::deque<fs::path> steps{path.begin(), path.end()};
  fs::path reached = "/";
  struct stat status {};
  if (::lstat("/", &status) != 0) return fail_errno("cannot examine /");

  for (int links = 0; !steps.empty();) {
    const fs::path step = std::move(steps.front());
    steps.pop_front();
    if (step.empty() || step == ".") continue;
    fs::path next = step == ".." ? reached.parent_path() : reached / step;
    struct stat entry {};
    if (::lstat(next.c_str(), &entry) != 0) return fail_errno("cannot examine {}", next.native());
    if (step != "/" && !only_root_places(entry, status)) return open_to_others(reached);
    if (!S_ISLNK(entry.st_mode)) {
      reached = std::move(next);
      status = entry;
      continue;
    }
    if (entry.st_uid != 0) return fail("{} does not belong to root", next.native());
    std::error_code error;
    const fs::path target = fs::read_symlink(next, error);
    if (error || ++links > kLinksInPathMax) return fail("cannot follow {}", next.native());
    steps.insert(steps.begin(), target.begin(), target.end());
  }
  if (S_ISDIR(status.st_mode) && !only_root_writes(status)) return open_to_others(reached);
  return reached;
}

bool only_root_controls_file(const fs::path& path) {
  const Result<fs::path> real = resolve_if_only_root_controls(path);
  struct stat status {};
  return real && ::stat(real->c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         only_root_writes(status);
}

}  // namespace velocity
