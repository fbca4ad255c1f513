#include "instances/supervisor/files/run_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <climits>

#include "core/base/text.h"
#include "core/system/files.h"

namespace velocity {
namespace {

constexpr std::array kSuffixes{"", ".lock", ".json", ".sock", ".log"};
constexpr unsigned kPidPathLinksMax = 40;  // As the kernel has it.

struct stat status_of(const Fd& file) {
  struct stat status {};
  ::fstat(file.borrow(), &status);
  return status;
}

bool only_root_can_change(const Fd& directory, const Fd& entry) {
  const struct stat status = status_of(directory);
  if (status.st_uid != 0) return false;
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) == 0) return true;
  return (status.st_mode & S_ISVTX) != 0 && status_of(entry).st_uid == 0;
}

Result<Fd> walk_to_directory(Fd directory, std::string_view path, unsigned& links) {
  if (path.starts_with('/')) directory = Fd{::open("/", O_PATH | O_CLOEXEC)};
  while (!path.empty()) {
    const std::string step{take_until(path, '/')};
    if (step.empty()) continue;
    Fd next{::openat(directory.borrow(), step.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (!next) return fail_errno("{}", step);
    if (!S_ISLNK(status_of(next).st_mode)) {
      directory = std::move(next);
      continue;
    }
    if (::geteuid() == 0 && !only_root_can_change(directory, next)) {
      return fail("{} is a link that another user can change; name the real directory", step);
    }
    if (++links > kPidPathLinksMax) return fail("too many links");
    std::array<char, PATH_MAX + 1> target{};
    if (::readlinkat(next.borrow(), "", target.data(), PATH_MAX) < 0) return fail_errno("{}", step);
    auto reached = walk_to_directory(std::move(directory), target.data(), links);
    if (!reached) return reached;
    directory = std::move(*reached);
  }
  return directory;
}

}  // namespace

Result<RunFiles> RunFiles::beside(const std::string& pid_file) {
  unsigned links = 0;
  auto directory = walk_to_directory({}, pid_file.substr(0, pid_file.rfind('/') + 1), links);
  if (directory) return RunFiles{pid_file, std::move(*directory)};
  const auto& [why, code] = directory.error();
  return fail(Error{fmt::format("cannot reach the pid file {}: {}", pid_file, why), code});
}

std::string RunFiles::path(RunFile file) const {
  return pid_file_ + kSuffixes.at(static_cast<std::size_t>(file));
}

std::string RunFiles::name(RunFile file) const {
  return path(file).substr(pid_file_.rfind('/') + 1);
}

std::string RunFiles::short_path(RunFile file) const {
  return fmt::format("/proc/self/fd/{}/{}", directory_.borrow(), name(file));
}

bool RunFiles::include(const struct stat& found) const {
  for (std::size_t kind = 0; kind < kSuffixes.size(); ++kind) {
    struct stat own {};
    const std::string file = name(static_cast<RunFile>(kind));
    if (::fstatat(directory_.borrow(), file.c_str(), &own, AT_SYMLINK_NOFOLLOW) == 0 &&
        own.st_dev == found.st_dev && own.st_ino == found.st_ino) {
      return true;
    }
  }
  return false;
}

Result<Fd> RunFiles::open(RunFile file, int flags, mode_t mode) const {
  constexpr int kWary = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  Fd opened{::openat(directory_.borrow(), name(file).c_str(), flags | kWary, mode)};
  if (!opened && errno == ELOOP) return fail("{} is a link, which is not followed", path(file));
  if (!opened) return fail_errno("cannot open {}", path(file));
  const mode_t kind = status_of(opened).st_mode;
  if (file == RunFile::kSocket ? S_ISSOCK(kind) : S_ISREG(kind)) return opened;
  return fail("{} is not a {}", path(file), file == RunFile::kSocket ? "socket" : "regular file");
}

Result<Fd> RunFiles::open_own(RunFile file, int flags, mode_t mode) const {
  auto opened = open(file, flags, mode);
  if (!opened) return opened;
  const struct stat status = status_of(*opened);
  if (status.st_uid != ::geteuid()) {
    return fail("{} belongs to user {}; act as that user, or remove it", path(file), status.st_uid);
  }
  if (status.st_nlink > 1) return fail("{} is a hard link, which is not followed", path(file));
  return opened;
}

Result<> RunFiles::replace(RunFile file, std::string_view content, mode_t mode) const {
  const int directory = directory_.borrow();
  const std::string draft = name(file) + ".tmp";
  ::unlinkat(directory, draft.c_str(), 0);
  const Fd out{::openat(directory, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)};
  if (out && write_all(out.borrow(), content) && ::fsync(out.borrow()) == 0 &&
      ::renameat(directory, draft.c_str(), directory, name(file).c_str()) == 0) {
    return {};
  }
  auto failure = fail_errno("cannot write {}", path(file));
  ::unlinkat(directory, draft.c_str(), 0);
  return failure;
}

void RunFiles::remove(RunFile file) const {
  ::unlinkat(directory_.borrow(), name(file).c_str(), 0);
}

}  // namespace velocity
