// Signals in the zygote and its workers. The zygote only blocks them, and leaves dispositions as
// workers need them: PHP notes those once, at its start, and returns to them in every request.
#pragma once

#include <array>
#include <csignal>
#include <vector>

#include "core/base/result.h"
#include "core/system/fd.h"

namespace velocity {

// Call before PHP starts. Returns a signalfd for SIGCHLD and for the signals that a terminal or a
// service manager sends to all processes, and that only the supervisor acts on.
Result<Fd> take_over_signals();

// Blocks those again.
void block_zygote_signals();

void discard_signals(int signal_fd);

// For a new worker.
void unblock_signals();

// A worker's dispositions, noted before a script changes them.
class SavedSignals {
 public:
  SavedSignals();

  // Also cancels the alarm, drops what is pending and empties the mask.
  void restore() const;

 private:
  friend class SignalChanges;

  std::array<struct sigaction, NSIG> actions_{};
};

// What a warm-up did to signals. PHP's shutdown undoes it in the kernel, where no rewind reaches.
class SignalChanges {
 public:
  SignalChanges() = default;
  // In the zygote.
  explicit SignalChanges(const SavedSignals& before);

  [[nodiscard]] bool blocks_any() const { return !blocked_.empty(); }
  void repeat() const;

 private:
  std::vector<std::pair<int, struct sigaction>> actions_;
  std::vector<int> blocked_;
};

}  // namespace velocity
