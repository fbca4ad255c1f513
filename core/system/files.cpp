#include "core/system/files.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include <array>

#include "core/system/fd.h"

namespace velocity {

Result<std::string> read_all(int fd) {
  std::string content;
  std::array<char, 16 * kKiB> block;
  while (content.size() <= kWholeFileBytesMax) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(fd, block.data(), block.size()));
    if (got < 0) return fail(Error{std::strerror(errno), errno});
    if (got == 0) return content;
    content.append(block.data(), got);
  }
  return fail("it is larger than {} MB", kWholeFileBytesMax / kMiB);
}

Result<std::string> read_file(const std::string& path) {
  const Fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return fail_errno("cannot read {}", path);
  return read_all(file.borrow()).map_error([&](const Error& error) {
    return Error{fmt::format("cannot read {}: {}", path, error.message), error.code};
  });
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size()));
    if (written < 0) return fail(Error{std::strerror(errno), errno});
    bytes.remove_prefix(written);
  }
  return {};
}

Result<Fd> make_memory_file(std::string_view bytes) {
  Fd file{::memfd_create("velocity-config", MFD_CLOEXEC)};
  if (!file) return fail_errno("cannot create a file in memory");
  if (auto written = write_all(file.borrow(), bytes); !written) return fail(written.error());
  ::lseek(file.borrow(), 0, SEEK_SET);
  return file;
}

Result<std::string> path_of(int fd) {
  const std::string link = fmt::format("/proc/self/fd/{}", fd);
  std::array<char, PATH_MAX> path;
  const ssize_t length = ::readlink(link.c_str(), path.data(), path.size());
  if (length < 0) return fail_errno("cannot read {}", link);
  return std::string(path.data(), length);
}

}  // namespace velocity
