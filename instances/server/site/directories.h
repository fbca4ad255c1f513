// Finds files for one release. Where instances run as another user than the application, the way to
// a file starts at a descriptor from the supervisor, since a closed home directory may lie above
// it. Each step must then be open to the application's own user too, for the instance is in other
// users' groups.
#pragma once

#include <string>
#include <vector>

#include "core/system/fd.h"
#include "instances/shared/config/release_config.h"

namespace velocity {

class Directories {
 public:
  // With `isolates`, the descriptors count as asked for.
  Directories(const ReleasePaths& paths, bool isolates);

  // With O_PATH, following links. An error has its errno.
  [[nodiscard]] Result<Fd> open(const std::string& path) const;
  // The same for a Unix socket, if the application's user could connect to it.
  [[nodiscard]] Result<Fd> open_socket(const std::string& path) const;

  [[nodiscard]] bool isolates() const { return isolates_; }

  enum class State { kOpen, kAsked, kClosed };

  // A directory that has been moved or removed counts as closed.
  State check(Time now);
  [[nodiscard]] bool holds_descriptors() const { return isolates_ && state_ == State::kOpen; }
  void note_asked() { state_ = State::kAsked; }
  // They come in order. True after the last.
  bool take(std::size_t index, Fd descriptor, Time now);
  void close();

 private:
  class Walk;

  const ReleasePaths& paths_;
  bool isolates_;
  State state_;
  Time check_at_;
  Time retry_at_;                // For those that the supervisor could not open.
  std::vector<Fd> descriptors_;  // For each of the directories.
};

}  // namespace velocity
