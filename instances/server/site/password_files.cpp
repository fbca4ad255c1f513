#include "instances/server/site/password_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace velocity {

Result<const Htpasswd*> PasswordFiles::read(const std::string& path) {
  const auto kept = entries_.find(path);
  if (kept != entries_.end() && source_.now < kept->second.expires_at)
    return kept->second.file.get();

  auto text = read_text(path);
  if (!text) {
    entries_.erase(path);
    const Error& error = text.error();
    return fail("cannot use the password file {}: {}", path,
                error.message.empty() ? std::strerror(error.code) : error.message);
  }
  if (kept == entries_.end() && entries_.size() >= kFilesMax) {
    entries_.erase(std::ranges::min_element(
        entries_, {}, [](const auto& entry) { return entry.second.expires_at; }));
  }
  Entry& entry = entries_[path];
  if (!entry.file || entry.file->text() != *text)
    entry.file = std::make_unique<Htpasswd>(std::move(*text));
  entry.expires_at = source_.now + kLifetime;
  return entry.file.get();
}

Result<std::string> PasswordFiles::read_text(const std::string& path) const {
  const Result<Fd> handle = source_.directories.open(path);
  if (!handle) return fail(handle.error());
  struct stat status {};
  if (::fstat(handle->borrow(), &status) != 0) return fail_errno("cannot examine it");
  if (!S_ISREG(status.st_mode)) return fail("it is no regular file");
  if (std::cmp_greater(status.st_size, kFileBytesMax))
    return fail("it is over {} MB", kFileBytesMax / kMiB);

  const std::string link = fmt::format("/proc/self/fd/{}", handle->borrow());
  const Fd file{::open(link.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (!file && errno == EACCES && source_.directories.isolates())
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
