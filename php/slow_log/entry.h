// One line of the slow log.
#pragma once

#include "core/protocol/worker_messages.h"
#include "php/slow_log/backtrace.h"

namespace velocity {

// It is as safe to make and write as a LogLine.
class SlowEntry {
 public:
  // Takes the backtrace. `event` is "slow" or "timed out".
  SlowEntry(std::string_view event, const ScriptRequest& request);

  [[nodiscard]] Innermost innermost() const { return innermost_; }
  // False when the script has moved since, or was moving while the backtrace was taken.
  [[nodiscard]] bool still_holds() const;

  void write() { line_.write(); }

 private:
  LogLine line_;
  std::size_t backtrace_at_;
  Innermost innermost_ = Innermost::kNothing;
};

}  // namespace velocity
