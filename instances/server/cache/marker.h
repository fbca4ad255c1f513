// The file .generation, by which anyone who may write to the cache's directory empties the cache.
#pragma once

#include <sys/stat.h>

#include <string>
#include <tuple>

#include "core/base/units.h"

namespace velocity::cache {

class Marker {
 public:
  // Without a directory it never changes.
  explicit Marker(const std::string& directory)
      : path_{directory.empty() ? "" : directory + "/.generation"} {}

  // Since the last call. It looks once in a turn of the loop, so the next request sees a touch.
  bool has_changed(Time now) {
    if (path_.empty() || std::exchange(looked_at_, now) == now) return false;
    struct stat facts {};
    const Version version =
        ::stat(path_.c_str(), &facts) != 0
            ? Version{}
            : Version{facts.st_ino, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
    return std::exchange(seen_, version) != version;
  }

 private:
  using Version = std::tuple<ino_t, std::time_t, long>;

  std::string path_;
  Time looked_at_;
  Version seen_;
};

}  // namespace velocity::cache
