#include "core/system/files.h"

#include <fcntl.h>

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

}  // namespace velocity
