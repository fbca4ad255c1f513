// What a script has learned about a path, in a form that can be taken again and compared.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>

namespace velocity {

enum class FileAspect {
  kPresence,  // Whether it exists, its type and its permissions.
  kTarget,    // Where its links lead.
  kContent,
  kListing,
  kMatches,  // The path is a pattern for glob().
};

// All zero for a path that is missing. The time of the last change of status is left out, since a
// new hard link or owner changes nothing that PHP reads.
struct FileStamp {
  mode_t mode = 0;
  dev_t device = 0;
  ino_t inode = 0;
  off_t bytes = 0;
  time_t seconds = 0;
  long nanoseconds = 0;
  std::size_t names_hash = 0;

  bool operator==(const FileStamp&) const = default;
};

// The spelling under which a path is stamped, which the trial and the zygote must share.
std::string absolute_path(const char* path);

FileStamp stamp_of(const std::string& path, FileAspect aspect);

}  // namespace velocity
