// Decides which access logs an instance holds open. There may be more than it has descriptors, so
// it asks the supervisor for one when a line waits, and closes it when it has been quiet.
#pragma once

#include <deque>
#include <vector>

#include "instances/server/logs/log_writer.h"
#include "instances/shared/config/access_log_table.h"
#include "uring/loop_channel.h"

namespace velocity {

class OpenLogs {
 public:
  OpenLogs(uring::Loop& loop, const AccessLogTable& table, LogWriter& writer,
           uring::LoopChannel& supervisor);

  // As far as is known from when it was last open.
  [[nodiscard]] std::size_t line_bytes_max(std::uint32_t file) const {
    return files_[file].line_bytes_max;
  }
  // A line for it has gone to the writer.
  void note_use(std::uint32_t file);
  void take(const control::AccessLogFile& message, Fd descriptor);
  // Each stays in use until its successor has come.
  void reopen();

 private:
  enum class State { kClosed, kWanted, kAsked, kOpen, kFailed };
  struct File {
    State state = State::kClosed;
    std::size_t line_bytes_max = SIZE_MAX;
    Time used_at;
  };

  void want(std::uint32_t file);
  void ask_for_wanted();
  void make_room();
  bool close(std::uint32_t file);
  void sweep();

  uring::Loop& loop_;
  const AccessLogTable& table_;
  LogWriter& writer_;
  uring::LoopChannel& supervisor_;
  std::vector<File> files_;
  std::deque<std::uint32_t> wanted_;
  std::vector<std::uint32_t> held_;  // Asked for or open, and not essential.
  std::vector<std::uint32_t> failed_;
  uring::Timer making_room_;
  uring::Timer sweeping_;
};

}  // namespace velocity
