// Ends a warm-up that hangs, blocked or not, and says in which line. The programs that a
// failed warm-up has started end with it.
#pragma once

#include <unistd.h>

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
  void end_programs() const;

  double seconds_;
  Channel& supervisor_;
  timer_t timer_{};
  pid_t server_group_ = ::getpgrp();
};

}  // namespace velocity
