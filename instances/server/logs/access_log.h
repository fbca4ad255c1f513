// An instance's part of the access logs: it makes lines on the loop, hands them to the writer, and
// accounts for those that are lost. It must live until the process exits.
#pragma once

#include <array>

#include "instances/server/logs/access_line.h"
#include "instances/server/logs/open_logs.h"
#include "instances/shared/scoreboard/counters.h"

namespace velocity {

class AccessLog {
 public:
  AccessLog(uring::Loop& loop, const EdgeConfig& config, LogBuffer& buffer,
            uring::LoopChannel& supervisor, Counters& counters);

  Result<> start() { return writer_.start(); }
  void take_file(const control::AccessLogFile& message, Fd descriptor);
  void reopen() { open_logs_.reopen(); }
  // To its application's log, or else the top level's, unless that is off.
  void add(Exchange& exchange);
  // After the loop has ended. It waits a moment for the last lines.
  void finish();

 private:
  struct Losses {
    LostLines untold;
    Time next_warning = Time::min();
  };

  void tend_soon();
  void tend();
  // True once there is nothing left to tell.
  bool warn_of(std::uint32_t file, Losses& losses);

  uring::Loop& loop_;
  const EdgeConfig& config_;
  Counters& counters_;
  AccessLogTable table_;
  std::array<AccessLineFormatter, 3> formatters_;  // By LogFormat.
  std::string line_;
  LogWriter writer_;
  OpenLogs open_logs_;
  uring::Timer tending_;  // Set while any line is being written, or any loss untold.
  std::map<std::uint32_t, Losses> losses_;  // By file.
};

}  // namespace velocity
