// The pid file and the files beside it, whose names add a suffix to its own.
// Workers may be able to write their directory, so nothing found there is trusted: the directory
// is opened once, and no name in it is followed if it is a link.
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <string>
#include <string_view>

#include "core/base/result.h"
#include "core/system/fd.h"

namespace velocity {

enum class RunFile { kPid, kLock, kRecord, kSocket, kLog };

class RunFiles {
 public:
  // `pid_file` is absolute. Root follows no link on the way that another user could have made.
  static Result<RunFiles> beside(const std::string& pid_file);

  [[nodiscard]] std::string path(RunFile file) const;

  // Whether `found` is one of these files, under whatever name it was reached.
  [[nodiscard]] bool include(const struct stat& found) const;

  // Only a regular file, or with O_PATH a socket.
  [[nodiscard]] Result<Fd> open(RunFile file, int flags, mode_t mode = 0) const;
  // Also refuses one that another user owns, or that has a second name.
  [[nodiscard]] Result<Fd> open_own(RunFile file, int flags, mode_t mode = 0) const;
  // A reader, even after a power cut, finds all of the old content or all of the new.
  Result<> replace(RunFile file, std::string_view content, mode_t mode) const;
  void remove(RunFile file) const;

  // A path for bind(), which fits however deep the directory lies.
  [[nodiscard]] std::string short_path(RunFile file) const;

 private:
  RunFiles(std::string pid_file, Fd directory)
      : pid_file_{std::move(pid_file)}, directory_{std::move(directory)} {}

  [[nodiscard]] std::string name(RunFile file) const;

  std::string pid_file_;
  Fd directory_;
};

}  // namespace velocity
