#include "php/process/private_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

namespace velocity {
namespace {

// Whether other users have one of those permissions, or could grant it to themselves.
bool grants_others(const struct stat& status, mode_t permissions, uid_t user) {
  return (status.st_mode & permissions) != 0 || (status.st_uid != user && status.st_uid != 0);
}

// In a child, since this process may still need root. Returns an errno.
int make_directory_as(const Identity& owner, const std::string& path) {
  const pid_t child = ::fork();
  if (child < 0) return errno;
  if (child == 0) {
    if (!become(owner)) ::_exit(EPERM);
    ::umask(0);
    ::_exit(::mkdir(path.c_str(), S_IRWXU) == 0 ? 0 : errno);
  }
  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) < 0) return errno;
  return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

// Empty if there is none. Otherwise it completes a sentence about the directory.
std::string find_flaw(const struct stat& status, uid_t user) {
  if (S_ISLNK(status.st_mode)) return "is a link";
  if (status.st_uid != user) return fmt::format("belongs to uid {}", status.st_uid);
  if (!S_ISDIR(status.st_mode)) return "is not a directory";
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) return "is open to other users";
  return "";
}

}  // namespace

bool may_others_list(const std::string& directory, uid_t user) {
  std::error_code error;
  std::filesystem::path path = std::filesystem::canonical(directory, error);
  struct stat status {};
  if (error || ::stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      !grants_others(status, S_IRGRP | S_IROTH, user)) {
    return false;
  }
  while (path.has_relative_path()) {
    path = path.parent_path();
    if (::stat(path.c_str(), &status) == 0 && !grants_others(status, S_IXGRP | S_IXOTH, user)) {
      return false;
    }
  }
  return true;
}

bool may_others_replace_entries(const std::string& directory, uid_t user) {
  struct stat status {};
  if (::stat(directory.c_str(), &status) != 0) return false;
  return grants_others(status, (status.st_mode & S_ISVTX) != 0 ? 0 : S_IWGRP | S_IWOTH, user);
}

Result<PrivateDirectory> claim_private_directory(const std::string& parent, const Identity& owner) {
  std::string path = std::filesystem::path{parent} / fmt::format("velocity-private-{}", owner.uid);
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) {
    errno = make_directory_as(owner, path);
    if ((errno != 0 && errno != EEXIST) || ::lstat(path.c_str(), &status) != 0) {
      return fail_errno("cannot make {}", path);
    }
  }
  if (const std::string flaw = find_flaw(status, owner.uid); !flaw.empty()) {
    return fail(Error{fmt::format("{} {}", path, flaw), EEXIST});
  }
  Fd lock{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  if (lock) ::flock(lock.borrow(), LOCK_SH | LOCK_NB);
  return PrivateDirectory{std::move(path), std::move(lock)};
}

}  // namespace velocity
