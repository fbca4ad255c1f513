// Decides what answers a path, from the path and the files that exist. It does no I/O itself.
#pragma once

#include <string>
#include <string_view>
#include <variant>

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

namespace route {

struct File {
  std::string_view path;
  bool operator==(const File&) const = default;
};

struct Script {
  std::string_view name;
  std::string_view path_info;
  bool operator==(const Script&) const = default;
};

// A directory that was asked for without its slash.
struct AddSlash {
  bool operator==(const AddSlash&) const = default;
};

struct Status {
  int code;
  bool operator==(const Status&) const = default;
};

}  // namespace route

using Route = std::variant<route::File, route::Script, route::AddSlash, route::Status>;

// `path` comes from normalise_path(). The route points into it or into `scratch`.
Route find_route(std::string_view path, FileLookup& files, std::string& scratch);

}  // namespace velocity
