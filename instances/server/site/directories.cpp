#include "instances/server/site/directories.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/system/files.h"
#include "instances/server/site/permissions.h"

namespace velocity {
namespace {

constexpr int kLinksInWalkMax = 40;  // As in the kernel.
// A check costs a system call for each directory, and a retry costs a message to the supervisor.
constexpr Duration kDirectoryCheckInterval = std::chrono::milliseconds{1};
constexpr Duration kDirectoryRetryInterval = std::chrono::milliseconds{100};

}  // namespace

// Links are read as text, so that none in /proc can lead to the instance's own descriptors.
class Directories::Walk {
 public:
  explicit Walk(const Directories& directories)
      : directories_{directories}, reader_{directories.paths_.reader} {}

  Result<Fd> to(std::string path) && {
    const bool wants_directory = path.ends_with('/');
    for (int links = 0; links <= kLinksInWalkMax;) {
      std::string_view rest = path;
      if (auto begun = begin(rest); !begun) return fail(begun.error());
      std::optional<std::string> detour;
      while (!rest.empty() && !detour) {
        const std::string name{take_until(rest, '/')};
        if (name.empty() || name == ".") continue;
        auto target = name == ".." ? Result<std::string>{name} : step(name);
        if (!target) return fail(target.error());
        if (!target->empty()) detour = join(fmt::format("{}/{}", *target, rest));
      }
      if (!detour) return std::move(*this).finish(wants_directory);
      path = std::move(*detour);
      ++links;
    }
    return fail(Error{"its links form a loop", ELOOP});
  }

 private:
  // At the nearest directory that there is a descriptor for, which it takes off `path`.
  Result<> begin(std::string_view& path) {
    std::size_t matched = 0;
    at_ = -1;
    place_.clear();
    for (std::size_t i = 0; i < directories_.descriptors_.size(); ++i) {
      const ServedDirectory& directory = directories_.paths_.directories[i];
      const auto consider = [&](const std::string& name) {
        if (!directories_.descriptors_[i] || name.size() <= matched || !lies_in(path, name)) return;
        matched = name.size();
        at_ = directories_.descriptors_[i].borrow();
        place_ = directory.path;
      };
      consider(directory.path);
      std::ranges::for_each(directory.aliases, consider);
    }
    path.remove_prefix(matched);
    opened_ = at_ < 0 ? Fd{::open("/", O_PATH | O_CLOEXEC)} : Fd{};
    if (at_ < 0) at_ = opened_.borrow();
    if (::fstat(at_, &status_) != 0) return fail_errno("cannot open it");
    return {};
  }

  // Returns the target of a link, or "" once it has taken the step.
  Result<std::string> step(const std::string& name) {
    if (S_ISDIR(status_.st_mode) && !has_permission(reader_, Permission::kSearch, at_, status_)) {
      return fail(Error{fmt::format("{} may not enter {}", reader_.user, place_), EACCES});
    }
    Fd next{::openat(at_, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (!next && errno == EACCES) {
      return fail_errno("the server's own user needs chmod g+x for {}", place_);
    }
    struct stat status {};
    if (!next || ::fstat(next.borrow(), &status) != 0) {
      return fail_errno("cannot look into {}", place_);
    }

    if (S_ISLNK(status.st_mode)) {
      std::array<char, PATH_MAX> target;
      const ssize_t length = ::readlinkat(next.borrow(), "", target.data(), target.size());
      if (length <= 0) return fail_errno("cannot read a link in {}", place_);
      return std::string(target.data(), length);
    }
    opened_ = std::move(next);
    at_ = opened_.borrow();
    status_ = status;
    place_.append("/").append(name);
    return "";
  }

  // The place is a real path, so leading steps upwards need no look at a directory that is closed.
  [[nodiscard]] std::string join(std::string_view path) const {
    if (path.starts_with('/')) return std::string{path};
    std::string_view base = place_;
    while (path.starts_with("../") || path.starts_with("./") || path.starts_with('/')) {
      if (take_until(path, '/') == ".." && !base.empty()) base = base.substr(0, base.rfind('/'));
    }
    return fmt::format("{}/{}", base, path);
  }

  Result<Fd> finish(bool wants_directory) && {
    if (wants_directory && !S_ISDIR(status_.st_mode)) return fail(Error{"", ENOTDIR});
    if (S_ISREG(status_.st_mode) && !has_permission(reader_, Permission::kRead, at_, status_)) {
      return fail(Error{fmt::format("{} may not read it", reader_.user), EACCES});
    }
    if (!opened_) opened_ = Fd{::fcntl(at_, F_DUPFD_CLOEXEC, 0)};
    if (!opened_) return fail_errno("cannot open it");
    return std::move(opened_);
  }

  const Directories& directories_;
  const Identity& reader_;
  std::string place_;  // Where it stands.
  int at_ = -1;
  Fd opened_;  // That descriptor, unless it is one of the directories'.
  struct stat status_ {};
};

Directories::Directories(const ReleasePaths& paths, bool isolates)
    : paths_{paths},
      isolates_{isolates},
      state_{isolates ? State::kAsked : State::kOpen},
      descriptors_(isolates ? paths.directories.size() : 0) {}

Result<Fd> Directories::open(const std::string& path) const {
  if (isolates_) return Walk{*this}.to(path);
  Fd handle{::open(path.c_str(), O_PATH | O_CLOEXEC)};
  if (handle) return handle;
  // Most pages name no file, and need no words.
  if (errno == ENOENT) return fail(Error{"", ENOENT});
  return fail_errno("cannot open it");
}

Result<Fd> Directories::open_socket(const std::string& path) const {
  Result<Fd> file = Walk{*this}.to(path);
  if (!file) return file;
  struct stat status {};
  if (::fstat(file->borrow(), &status) != 0) return fail_errno("cannot open it");
  if (!has_permission(paths_.reader, Permission::kWrite, file->borrow(), status))
    return fail("{} may not write to the socket", paths_.reader.user);
  return file;
}

// A deploy may put a new directory in the old one's place, with no reload.
Directories::State Directories::check(Time now) {
  if (!isolates_ || state_ != State::kOpen || now < check_at_) return state_;
  check_at_ = now + kDirectoryCheckInterval;
  for (std::size_t i = 0; i < descriptors_.size(); ++i) {
    const Fd& held = descriptors_[i];
    if (held ? path_of(held.borrow()) != paths_.directories[i].path : now >= retry_at_) {
      state_ = State::kClosed;
    }
  }
  return state_;
}

bool Directories::take(std::size_t index, Fd descriptor, Time now) {
  descriptors_.at(index) = std::move(descriptor);
  if (index + 1 < descriptors_.size()) return false;
  state_ = State::kOpen;
  check_at_ = now + kDirectoryCheckInterval;
  retry_at_ = now + kDirectoryRetryInterval;
  return true;
}

void Directories::close() {
  if (!holds_descriptors()) return;
  for (Fd& descriptor : descriptors_) descriptor = {};
  state_ = State::kClosed;
}

}  // namespace velocity
