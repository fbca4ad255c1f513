// Ends a warm-up that hangs, blocked or not, and says in which line.
#pragma once

#include <csignal>
#include <ctime>

#include "core/protocol/channel.h"

namespace velocity {

class WarmupDeadline {
 public:
  // 0 seconds set none.
  WarmupDeadline(double seconds, Channel& supervisor);
  WarmupDeadline(const WarmupDeadline&) = delete;
  WarmupDeadline& operator=(const WarmupDeadline&) = delete;
  ~WarmupDeadline();

 private:
  static void expire(int number, siginfo_t* info, void* context);

  double seconds_;
  Channel& supervisor_;
  timer_t timer_{};
};

}  // namespace velocity
