#include "instances/supervisor/files/socket_file.h"

#include "core/system/socket_address.h"

namespace velocity {
namespace {

Result<> remove_stale_socket(const PinnedFile& directory, const std::filesystem::path& name) {
  const auto found = PinnedFile::open(directory.fd.borrow(), name);
  if (!found) return {};
  if (!S_ISSOCK(found->status.st_mode)) return fail("the path exists, and is not a socket");

  const auto address = SocketAddress::of_path(found->path());
  const Fd probe{::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (::connect(probe.borrow(), address->data(), address->size) == 0 || errno == EAGAIN) {
    return fail("another server listens there");
  }
  if (errno != ECONNREFUSED) return fail_errno("cannot tell whether that socket is in use");
  if (::unlinkat(directory.fd.borrow(), name.c_str(), 0) != 0) {
    return fail_errno("cannot remove the stale socket");
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<SocketFile>> SocketFile::bind(const Fd& socket,
                                                     const std::filesystem::path& path) {
  auto directory = open_guarded_directory(path.parent_path(), IfMissing::kFail);
  if (!directory) return fail(directory.error());
  if (auto free = remove_stale_socket(*directory, path.filename()); !free)
    return fail(free.error());

  // Through the descriptor, since a directory on the path may have become a link by now.
  const auto address = SocketAddress::of_path(directory->path() / path.filename());
  if (!address) return fail("its name is too long; give it 80 bytes at most");
  ::fchmod(socket.borrow(), 0);  // The file starts with the socket's mode.
  if (::bind(socket.borrow(), address->data(), address->size) != 0) {
    return fail_errno("cannot create it");
  }
  auto file = PinnedFile::open(directory->fd.borrow(), path.filename());
  if (!file || !S_ISSOCK(file->status.st_mode) || file->may_have_other_name()) {
    return fail("it was replaced as soon as it was made");
  }
  return std::make_unique<SocketFile>(std::move(*directory), path.filename(), std::move(*file));
}

SocketFile::~SocketFile() {
  if (is_in_place()) ::unlinkat(directory_.fd.borrow(), name_.c_str(), 0);
}

bool SocketFile::is_in_place() const {
  const auto found = PinnedFile::open(directory_.fd.borrow(), name_);
  return found && found->status.st_dev == file_.status.st_dev &&
         found->status.st_ino == file_.status.st_ino;
}

Result<> SocketFile::grant(const Identity& owner, mode_t mode) const {
  if (::chmod(file_.path().c_str(), mode) != 0) return fail_errno("cannot change its mode");
  return ::geteuid() == 0 ? file_.give_to(owner.uid, owner.gid) : Result<>{};
}

}  // namespace velocity
