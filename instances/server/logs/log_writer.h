// A thread that writes the lines, so that a slow disk or reader never stops the loop. The
// thread never ends, so this must live until the process exits.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "core/base/result.h"
#include "core/base/units.h"
#include "instances/shared/logs/log_buffer.h"
#include "instances/shared/logs/log_file.h"

namespace velocity {

class LogWriter {
 public:
  struct Progress {
    LostLines lost;  // Since the last call.
    bool is_idle = false;
  };

  explicit LogWriter(LogBuffer& buffer) : buffer_{buffer} {}

  Result<> start();
  // The line is lost if the buffer is full. It goes to the same file as those that wait with it.
  void write(const std::shared_ptr<LogFile>& file, std::string_view line);
  Progress take_progress();
  // What is not written within `patience` counts as lost.
  void finish(Duration patience);

 private:
  [[noreturn]] void serve();
  [[nodiscard]] bool is_idle() const { return !is_writing_ && !buffer_.has_new_lines(); }

  std::mutex mutex_;  // For all that follows.
  std::condition_variable changed_;
  LogBuffer& buffer_;
  std::shared_ptr<LogFile> file_;  // For the new lines.
  bool is_writing_ = false;
  LostLines lost_;
};

}  // namespace velocity
