#include "instances/supervisor/application/session_keeper.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "core/base/log.h"
#include "core/system/process.h"

namespace velocity {
namespace {

constexpr const char* kSessionCleaner = "/usr/lib/php/sessionclean";
constexpr std::chrono::seconds kCleanersLifetime = std::chrono::minutes{24};
constexpr std::chrono::seconds kRenewalInterval = std::chrono::minutes{10};
constexpr std::chrono::seconds kSessionLifetimeMax = std::chrono::years{100};

// Only root can list Debian's directory, but the files are changed with no more than PHP's rights.
// Returns an errno.
int renew_sessions(const std::string& path, std::chrono::seconds lifetime, const Identity& worker,
                   pid_t supervisor) {
  DIR* const directory = ::opendir(path.c_str());
  if (directory == nullptr) return errno;
  if (!become(worker) || !renounce_capabilities() || !die_with_parent(supervisor)) return EPERM;

  // After a session's last renewal, the cleaner's own wait makes up the rest of its lifetime.
  const std::time_t used_since =
      std::time(nullptr) - (lifetime - kCleanersLifetime + kRenewalInterval).count();
  const int fd = ::dirfd(directory);
  while (const dirent* entry = ::readdir(directory)) {
    struct stat status {};
    if (std::string_view{entry->d_name}.starts_with("sess_") &&
        ::fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode) && status.st_uid == worker.uid && status.st_mtime >= used_since) {
      // It changes nothing but the ctime. PHP may have removed the file meanwhile.
      std::ignore = ::fchownat(fd, entry->d_name, -1, -1, AT_SYMLINK_NOFOLLOW);
    }
  }
  return 0;
}

}  // namespace

SessionKeeper::SessionKeeper(uring::Loop& loop, Children& children, std::string_view application)
    : children_{children}, application_{application}, next_{loop, [this] { fork_renewal(); }} {}

void SessionKeeper::start(const control::SessionFiles& sessions, const Identity& worker) {
  directory_ = sessions.directory.view();
  lifetime_ = std::chrono::seconds{
      std::min<std::uint64_t>(sessions.lifetime_seconds, kSessionLifetimeMax.count())};
  worker_ = worker;
  if (directory_.starts_with('/') && lifetime_ > kCleanersLifetime &&
      ::access(kSessionCleaner, F_OK) == 0) {
    next_.set_in(Duration::zero());
  }
}

// In a process of its own, because there may be millions of files.
void SessionKeeper::fork_renewal() {
  next_.set_in(kRenewalInterval);
  if (renewal_ && renewal_->running()) return;
  const pid_t supervisor = ::getpid();
  const pid_t pid = ::fork();
  if (pid < 0) return report(errno);
  if (pid == 0) {
    ::prctl(PR_SET_NAME, "velocity-renew");
    close_all_except({});
    ::_exit(renew_sessions(directory_, lifetime_, worker_, supervisor));
  }
  renewal_.emplace(
      children_, pid,
      [this](int status) { report(WIFEXITED(status) ? WEXITSTATUS(status) : EINTR); },
      Child::Role::kScript);
}

void SessionKeeper::report(int error) {
  if (error == 0 || error == ENOENT || std::exchange(has_warned_, true)) return;
  const log::ApplicationScope scope{application_};
  log::warning(
      "cannot renew the sessions in {}, so Debian's sessionclean may remove them after 24 minutes: "
      "{}; start as root, or give this server a session.save_path of its own",
      directory_, std::strerror(error));
}

}  // namespace velocity
