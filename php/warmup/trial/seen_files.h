// What a trial has seen of files. Its verdict holds only for a run that sees the same, and a
// deployment may change them in between.
#pragma once

#include <array>
#include <cstddef>

#include "php/warmup/tracing/file_stamp.h"

namespace velocity {

// Plain, so that it can lie in memory that the trial shares with the zygote.
class SeenFiles {
 public:
  static constexpr std::size_t kFilesMax = 65536;

  // In the trial.
  void add(const std::string& path, FileAspect aspect);

  // In the zygote. True for a file that the trial has not seen.
  [[nodiscard]] bool agrees(const std::string& path, FileAspect aspect) const;

 private:
  struct Entry {
    std::size_t subject;  // 0 while it is free.
    std::size_t stamp;
  };

  [[nodiscard]] std::size_t slot_of(std::size_t subject) const;

  std::size_t count_ = 0;
  std::array<Entry, 2 * kFilesMax> entries_{};
};

}  // namespace velocity
