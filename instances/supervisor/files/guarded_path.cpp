#include "instances/supervisor/files/guarded_path.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <array>
#include <climits>

namespace velocity {
namespace {

constexpr int kLinksMax = 40;  // As in the kernel.

std::string read_link(int directory, const char* name) {
  std::array<char, PATH_MAX> target{};
  const ssize_t length = ::readlinkat(directory, name, target.data(), target.size());
  return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

bool is_read_only(const PinnedFile& directory) {
  struct statvfs mount {};
  return ::fstatvfs(directory.fd.borrow(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
}

// Kubernetes mounts a secret read-only, as root's links in a directory of mode 1777.
bool may_follow(const PinnedFile& link, const PinnedFile& directory) {
  if (::geteuid() != 0) return true;
  if (directory.status.st_uid != 0) return false;
  return (directory.status.st_mode & (S_IWGRP | S_IWOTH)) == 0 ||
         (link.status.st_uid == 0 && is_read_only(directory));
}

tl::unexpected<Error> refuse_link(const std::filesystem::path& name) {
  return fail(Error{name.native() + " is a link; name the real path", ELOOP});
}

}  // namespace

Result<PinnedFile> PinnedFile::open(int directory, const std::filesystem::path& name) {
  PinnedFile file{Fd{::openat(directory, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)}};
  if (!file.fd || ::fstat(file.fd.borrow(), &file.status) != 0) {
    return fail_errno("cannot open {}", name.native());
  }
  return file;
}

// A hard link that was removed between open() and fstat() leaves a count of one.
bool PinnedFile::may_have_other_name() const {
  if (S_ISDIR(status.st_mode)) return false;
  return status.st_nlink != 1 || read_link(AT_FDCWD, path().c_str()).ends_with(" (deleted)");
}

Result<> PinnedFile::give_to(uid_t uid, gid_t gid) const {
  if (::fchownat(fd.borrow(), "", uid, gid, AT_EMPTY_PATH) != 0) {
    return fail_errno("cannot change its owner");
  }
  return {};
}

Result<> create_directory_in(const PinnedFile& parent, const std::filesystem::path& name) {
  // The worker user must get through it, whatever root's umask is.
  const mode_t mask = ::umask(0);
  const bool exists = ::mkdirat(parent.fd.borrow(), name.c_str(), 0755) == 0 || errno == EEXIST;
  ::umask(mask);
  if (!exists) return fail_errno("cannot create {}", name.native());
  return {};
}

Result<PinnedFile> open_guarded_directory(const std::filesystem::path& path, IfMissing if_missing) {
  std::vector<std::filesystem::path> steps;  // The next one last.
  const auto put_first = [&steps](const std::filesystem::path& more) {
    const std::vector<std::filesystem::path> parts{more.begin(), more.end()};
    steps.insert(steps.end(), parts.rbegin(), parts.rend());
  };
  put_first(path);

  auto current = PinnedFile::open(AT_FDCWD, "/");
  for (int links = 0; current && !steps.empty();) {
    const std::filesystem::path name = std::move(steps.back());
    steps.pop_back();
    if (name.empty()) continue;
    if (if_missing == IfMissing::kCreate) {
      if (auto made = create_directory_in(*current, name); !made) return fail(made.error());
    }
    auto next = PinnedFile::open(current->fd.borrow(), name);
    if (!next || S_ISDIR(next->status.st_mode)) {
      current = std::move(next);
    } else if (!S_ISLNK(next->status.st_mode)) {
      return fail("{} is not a directory", name.native());
    } else if (may_follow(*next, *current) && ++links <= kLinksMax) {
      put_first(read_link(next->fd.borrow(), ""));
    } else {
      return refuse_link(name);
    }
  }
  return current;
}

Result<PinnedFile> open_guarded_file(std::filesystem::path path) {
  for (int links = 0; links <= kLinksMax; ++links) {
    const auto directory = open_guarded_directory(path.parent_path(), IfMissing::kFail);
    if (!directory) return fail(directory.error());
    auto file = PinnedFile::open(directory->fd.borrow(), path.filename());
    if (!file) return file;
    const bool is_link = S_ISLNK(file->status.st_mode);
    if ((is_link || file->may_have_other_name()) && !may_follow(*file, *directory)) {
      return fail("{} is a link in a directory that others than root can write to", path.native());
    }
    if (!is_link) return file;
    path = path.parent_path() / read_link(file->fd.borrow(), "");
  }
  return fail("its links form a loop");
}

}  // namespace velocity
