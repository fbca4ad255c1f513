#include "instances/server/site/password_files.h"

#include "instances/server/site/whole_file.h"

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
  return read_whole_file(*handle, kFileBytesMax, source_.directories);
}

}  // namespace velocity
