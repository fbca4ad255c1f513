#include "instances/server/site/whole_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace velocity {

Result<std::string> read_whole_file(const Fd& handle, std::size_t bytes_max,
                                    const Directories& directories) {
  struct stat status {};
  if (::fstat(handle.borrow(), &status) != 0) return fail_errno("cannot examine it");
  if (!S_ISREG(status.st_mode)) return fail("it is no regular file");
  if (std::cmp_greater(status.st_size, bytes_max))
    return fail("it is over {} MB", bytes_max / kMiB);

  const std::string link = fmt::format("/proc/self/fd/{}", handle.borrow());
  const Fd file{::open(link.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (!file && errno == EACCES && directories.isolates())
    return fail("the server's own user needs chmod g+r, with the group of the application");
  if (!file) return fail_errno("cannot open it for reading");
  std::string text(status.st_size, '\0');
  const ssize_t bytes = ::read(file.borrow(), text.data(), text.size());
  if (bytes < 0) return fail_errno("cannot read it");
  text.resize(bytes);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return fail("it is in UTF-16; save it as UTF-8");
  return text;
}

}  // namespace velocity
