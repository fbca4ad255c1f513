// PHP sets its CPU timer twice for each request and clears it once, and reinstalls the handler:
// five system calls, a sixth of a short request. These two functions stand in for PHP's, and leave
// a timer running that was set a moment ago to the same limit. A libphp that binds its own
// symbols never calls them, and is merely slower.
#include <dlfcn.h>

#include <chrono>
#include <csignal>

#include "php/sapi/request.h"

namespace velocity {
namespace {

// So a limit can strike this much early. The kernel's own ticks are as coarse.
constexpr Duration kReusedFor = std::chrono::milliseconds{4};

// Bound at load, before any fork.
const auto php_set_timeout =
    reinterpret_cast<decltype(&zend_set_timeout)>(::dlsym(RTLD_NEXT, "zend_set_timeout"));
const auto php_unset_timeout =
    reinterpret_cast<decltype(&zend_unset_timeout)>(::dlsym(RTLD_NEXT, "zend_unset_timeout"));

struct CpuTimer {
  zend_long seconds = 0;  // 0 when it is not running.
  Time set_at;
  zend_signal_entry_t handler{};  // PHP forgets it at the start of each request.

  [[nodiscard]] bool is_fresh() const { return seconds != 0 && Clock::now() - set_at < kReusedFor; }
} timer;

void stop_timer() {
  if (timer.seconds == 0) return;
  // PHP stops a timer only when it believes that one runs.
  const zend_long believed = std::exchange(EG(timeout_seconds), std::exchange(timer.seconds, 0));
  php_unset_timeout();
  EG(timeout_seconds) = believed;
}

void set_time_limit(zend_long seconds, bool begins_request) {
  zend_signal_entry_t& handler = SIGG(handlers)[SIGPROF - 1];
  const Request* request = current_request();
  const bool is_usual = request != nullptr && !request->signals && timer.handler.handler != nullptr;
  // This one is max_input_time, which the script's own limit replaces; there is no input to time.
  const bool is_needless =
      is_usual && begins_request && PG(max_input_time) != -1 && request->message.body_bytes == 0;
  if (is_usual && timer.is_fresh() && (is_needless || seconds == timer.seconds)) {
    if (begins_request) handler = timer.handler;
    EG(timeout_seconds) = seconds;
    zend_atomic_bool_store_ex(&EG(timed_out), false);
    return;
  }

  if (seconds <= 0) stop_timer();
  php_set_timeout(seconds, begins_request);
  timer.seconds = std::max<zend_long>(seconds, 0);
  timer.set_at = Clock::now();
  if (begins_request) timer.handler = handler;
}

// A fresh timer is far from its end, and the next limit that is set deals with it.
void unset_time_limit() {
  const Request* request = current_request();
  if (request == nullptr || request->signals || !timer.is_fresh()) stop_timer();
  zend_atomic_bool_store_ex(&EG(timed_out), false);
}

}  // namespace
}  // namespace velocity

void zend_set_timeout(zend_long seconds, bool reset_signals) {
  velocity::set_time_limit(seconds, reset_signals);
}

void zend_unset_timeout() { velocity::unset_time_limit(); }
