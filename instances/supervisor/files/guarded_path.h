// Paths that root acts on, although PHP may be able to change them meanwhile. Each step is taken
// from a descriptor, so that what was examined is what gets changed.
#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "core/base/result.h"
#include "core/system/fd.h"

namespace velocity {

// Whatever a name stood for, a link included. The descriptor is an O_PATH one.
struct PinnedFile {
  static Result<PinnedFile> open(int directory, const std::filesystem::path& name);

  // A path that leads to this very file.
  [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", fd.borrow()); }
  // Whether a change to it could be a change to a file that lies elsewhere.
  [[nodiscard]] bool may_have_other_name() const;
  [[nodiscard]] Result<> give_to(uid_t uid, gid_t gid) const;

  Fd fd;
  struct stat status {};
};

enum class IfMissing { kFail, kCreate };

// Root follows only links that nobody else can have placed, such as /var/run. At any other, this
// fails with ELOOP.
Result<PinnedFile> open_guarded_directory(const std::filesystem::path& path, IfMissing if_missing);
// The same for a file of any type. Where others can write, root also refuses a hard link.
Result<PinnedFile> open_guarded_file(std::filesystem::path path);

// Does nothing if the name is taken.
Result<> create_directory_in(const PinnedFile& parent, const std::filesystem::path& name);

}  // namespace velocity
