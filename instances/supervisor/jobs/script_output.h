// Copies what a script prints into the log, line by line, on the supervisor's loop.
#pragma once

#include <string>

#include "uring/loop.h"

namespace velocity {

class ScriptOutput {
 public:
  static constexpr std::size_t kLineBytesMax = 8 * kKiB;  // A longer line becomes several.
  // Beyond this the script waits in its write, so nothing is lost.
  static constexpr std::size_t kLogBytesPerSecond = kMiB;

  // `pipe` must not block.
  ScriptOutput(uring::Loop& loop, Fd pipe, std::string application, std::string label);
  ScriptOutput(const ScriptOutput&) = delete;
  ScriptOutput& operator=(const ScriptOutput&) = delete;
  // Logs what the pipe still holds.
  ~ScriptOutput();

 private:
  void on_readable();
  // Returns as read() does.
  ssize_t read_piece();
  void log_line(std::string_view line);

  uring::Loop& loop_;
  std::string application_;
  std::string label_;
  std::string unfinished_;
  Time second_ends_ = Time::min();
  std::size_t logged_bytes_ = 0;  // In this second.
  uring::Descriptor pipe_;
  uring::Operation readable_;
  uring::Timer resume_;
};

}  // namespace velocity
