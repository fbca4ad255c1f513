// How routing, which does no I/O itself, learns what lies below a root.
#pragma once

#include <string_view>

namespace velocity {

enum class FileKind {
  kMissing,
  kFile,
  kDirectory,
  kForbidden,    // No permission, a link that may not be followed, a device or the like.
  kUnavailable,  // The system cannot tell now.
};

class FileLookup {
 public:
  // `path` is normalised and below the root, and has no trailing slash.
  virtual FileKind kind_of(std::string_view path) = 0;

 protected:
  ~FileLookup() = default;
};

}  // namespace velocity
