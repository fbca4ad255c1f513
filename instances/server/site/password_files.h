// The htpasswd files of one release. One is read with the rights that any other file is read with,
// and read again when it is asked for half a second later, so an edit needs no reload.
#pragma once

#include <map>
#include <memory>

#include "instances/server/passwords/htpasswd.h"
#include "instances/server/site/document_root.h"

namespace velocity {

class PasswordFiles {
 public:
  static constexpr Duration kLifetime = std::chrono::milliseconds{500};
  static constexpr std::size_t kFileBytesMax = 4 * kMiB;  // About 50,000 users.
  static constexpr std::size_t kFilesMax = 16;            // That are kept at once.

  explicit PasswordFiles(const FileSource& source) : source_{source} {}

  // `path` is a full one. The result is valid until the next call.
  Result<const Htpasswd*> read(const std::string& path);

 private:
  struct Entry {
    std::unique_ptr<Htpasswd> file;
    Time expires_at;
  };

  [[nodiscard]] Result<std::string> read_text(const std::string& path) const;

  FileSource source_;
  std::map<std::string, Entry> entries_;
};

}  // namespace velocity
