// The name of a Unix listener in the file system. Destroying this removes it.
#pragma once

#include <memory>

#include "core/system/privileges.h"
#include "instances/supervisor/files/guarded_path.h"

namespace velocity {

class SocketFile {
 public:
  // Takes the place of a socket that nobody listens on, and of nothing else. Until grant(), only
  // root can connect.
  static Result<std::unique_ptr<SocketFile>> bind(const Fd& socket,
                                                  const std::filesystem::path& path);
  SocketFile(PinnedFile directory, std::filesystem::path name, PinnedFile file)
      : directory_{std::move(directory)}, name_{std::move(name)}, file_{std::move(file)} {}
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile();

  // False once someone has removed or replaced it.
  [[nodiscard]] bool is_in_place() const;
  [[nodiscard]] Result<> grant(const Identity& owner, mode_t mode) const;

 private:
  PinnedFile directory_;
  std::filesystem::path name_;
  PinnedFile file_;
};

}  // namespace velocity
