// Q.webserver.slowLog: a thread that logs a request when it has run too long. It sends no signal,
// so no call of the script returns early.
//
// A request costs it no system call while others came within the limit. It wakes once a limit in a
// busy worker, and never in an idle one.
#pragma once

#include "core/protocol/worker_messages.h"
#include "php/slow_log/bare_thread.h"

namespace velocity {

class Watchdog {
 public:
  // It lasts as long as the process, apart from all that is rewound.
  static Result<Watchdog*> start(Duration limit, const std::atomic<bool>& may_interrupt);

  void begin(const ScriptRequest& request);
  // Once this returns, the thread leaves PHP's memory and the request alone.
  void end();

  // In the worker's own thread, between two of PHP's operations.
  void on_interrupt();

 private:
  enum class State : std::uint32_t {
    kIdle,     // No request runs. The thread will look again without being woken.
    kParked,   // The thread waits for the next request.
    kRunning,  // A request that is not logged yet.
    kHeld,     // The thread is looking at the request, which must not end.
  };
  enum class Question : std::uint32_t { kNone, kAsked, kAnswered, kTooLate };

  Watchdog(Duration limit, const std::atomic<bool>& may_interrupt)
      : limit_{limit}, may_interrupt_{may_interrupt} {}

  [[noreturn]] void watch();
  void log_request();
  [[nodiscard]] bool has_script_log_itself();

  const Duration limit_;
  const std::atomic<bool>& may_interrupt_;
  const ScriptRequest* request_ = nullptr;
  std::atomic<Time> due_at_;
  Futex<State> state_{State::kIdle};
  Futex<Question> question_{Question::kNone};
};

}  // namespace velocity
