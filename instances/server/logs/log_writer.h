// Threads that write the lines, so that a slow disk or reader never stops the loop, nor one file
// another. The threads never end, so this must live until the process exits.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/base/result.h"
#include "core/base/units.h"
#include "instances/shared/logs/log_buffer.h"
#include "instances/shared/logs/log_file.h"

namespace velocity {

// A `file` is an index into the AccessLogTable.
class LogWriter {
 public:
  struct Progress {
    std::map<std::uint32_t, LostLines> lost;  // Since the last call, by file.
    bool is_idle = false;
  };

  LogWriter(LogBuffer& buffer, std::size_t files) : buffer_{buffer}, files_(files) {}

  Result<> start();
  // The line waits until the file is open. It is lost if the buffer has no room for it.
  void write(std::uint32_t file, std::string_view line);
  [[nodiscard]] bool has_lines(std::uint32_t file);
  // Lines that wait already go to the one that it had, if any.
  void open(std::uint32_t file, std::shared_ptr<LogFile> opened);
  // Refuses while it is in use, or has yet to be tried with the lines that waited for it.
  [[nodiscard]] bool close(std::uint32_t file);
  // For a file that is not open: its lines count as lost, by that errno.
  void discard(std::uint32_t file, int error);

  Progress take_progress();
  // What an open file does not take within `patience` counts as lost. The lines of the others stay
  // in the buffer, for the supervisor.
  void finish(Duration patience);

 private:
  struct File {
    std::shared_ptr<LogFile> opened;
    std::shared_ptr<LogFile> successor;  // For the lines after those that wait now.
    bool is_scheduled = false;           // It is due, or a thread has it.
    bool is_being_written = false;
    bool has_had_turn = false;  // Since it was opened.
    bool is_blocked = false;    // Its last write found no room, or a lock.
  };

  [[noreturn]] void serve();
  std::uint32_t await_turn(std::unique_lock<std::mutex>& lock);
  void write_waiting(std::uint32_t file, LogFile& opened, std::string& lines,
                     std::unique_lock<std::mutex>& lock);
  void schedule(std::uint32_t file, std::unique_lock<std::mutex>& lock);
  void note_lost(std::uint32_t file, LostLines lost);
  [[nodiscard]] bool can_write(std::uint32_t file) const;

  std::mutex mutex_;  // For all that follows.
  std::condition_variable has_work_;
  std::condition_variable has_written_;
  LogBuffer& buffer_;
  std::vector<File> files_;
  std::multimap<Time, std::uint32_t> due_;
  unsigned writing_ = 0;
  std::map<std::uint32_t, LostLines> lost_;
  bool has_finished_ = false;
};

}  // namespace velocity
