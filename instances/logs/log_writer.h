// A thread that writes batches of lines, so that a slow disk or reader never stops the loop. The
// thread never ends, so this must live until the process exits.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "core/base/result.h"
#include "core/base/units.h"
#include "instances/logs/log_file.h"

namespace velocity {

class LogWriter {
 public:
  static constexpr std::size_t kWaitingBytesMax = 8 * kMiB;

  struct Progress {
    LostLines lost;  // Since the last call.
    bool is_idle = false;
  };

  Result<> start();
  // Beyond kWaitingBytesMax, the lines are lost.
  void write(std::shared_ptr<LogFile> file, std::string_view lines);
  Progress take_progress();
  // What is not written within `patience` counts as lost.
  void finish(Duration patience);

 private:
  struct Batch {
    std::shared_ptr<LogFile> file;
    std::string lines;
  };

  [[noreturn]] void serve();

  std::mutex mutex_;  // For all that follows.
  std::condition_variable changed_;
  std::deque<Batch> waiting_;  // The first one stays while it is written.
  std::size_t waiting_bytes_ = 0;
  LostLines lost_;
};

}  // namespace velocity
