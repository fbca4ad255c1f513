// What follows the exit of one of a job's processes. It has no clock.
#pragma once

#include <string>

#include "core/base/backoff.h"
#include "core/settings/background.h"

namespace velocity {

class RestartPolicy {
 public:
  static constexpr int kExitPause = 97;
  static constexpr int kExitRestart = 98;
  static constexpr int kExitStop = 99;

  static constexpr Duration kPause = std::chrono::seconds{1};
  // So many planned restarts in a row, each after a run shorter than kPause, happen at once.
  static constexpr unsigned kQuickRestartsFree = 5;

  enum class Reason { kPause, kRestart, kTightLoop, kStop, kUnplanned };

  struct Decision {
    Reason reason;
    Duration delay{};

    bool operator==(const Decision&) const = default;
    // Such as "planned pause, restarting in 1 s".
    [[nodiscard]] std::string describe() const;
  };

  Decision decide(const JobSettings& job, int wait_status, Duration ran_for);
  Duration delay_after_failed_start() { return failures_.next(); }

 private:
  // Neither grows, since the waits are part of what the exit codes promise.
  Backoff failures_{{0, kPause, kPause}};
  Backoff quick_restarts_{{kQuickRestartsFree, Backoff::kDelayMin, Backoff::kDelayMin}};
};

}  // namespace velocity
