// An instance's part of the access log: it makes lines on the loop, hands them to the writer, and
// accounts for those that are lost. It must live until the process exits.
#pragma once

#include "instances/server/logs/access_line.h"
#include "instances/server/logs/log_writer.h"
#include "instances/shared/scoreboard/counters.h"
#include "uring/loop.h"

namespace velocity {

class AccessLog {
 public:
  AccessLog(uring::Loop& loop, LogFormat format, LogBuffer& buffer, Counters& counters);

  // Switches it on, or over to another file.
  Result<> write_to(Fd file);
  [[nodiscard]] bool is_on() const { return file_ != nullptr; }
  void add(Exchange& exchange);
  // After the loop has ended. It waits a moment for the last lines.
  void finish();

 private:
  void tend();
  void warn_of_losses();

  uring::Loop& loop_;
  Counters& counters_;
  AccessLineFormatter formatter_;
  std::shared_ptr<LogFile> file_;
  std::string line_;
  LogWriter writer_;
  uring::Timer tending_;  // Set while any line is unwritten, or any loss untold.
  LostLines untold_;
  Time next_warning_ = Time::min();
};

}  // namespace velocity
