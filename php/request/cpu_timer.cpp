#include "php/request/cpu_timer.h"

#include <dlfcn.h>

#include <csignal>

#include "php/request/request.h"

namespace velocity {
namespace {

// So a limit can strike this much early. The kernel's own ticks are as coarse.
constexpr Duration kReusedFor = std::chrono::milliseconds{4};

// Bound at load, before any fork.
const auto php_set_timeout =
    reinterpret_cast<decltype(&zend_set_timeout)>(::dlsym(RTLD_NEXT, "zend_set_timeout"));
const auto php_unset_timeout =
    reinterpret_cast<decltype(&zend_unset_timeout)>(::dlsym(RTLD_NEXT, "zend_unset_timeout"));

void set_time_limit(Request& request, zend_long seconds, bool begins_request) {
  CpuTimer& timer = request.worker.cpu_timer;
  zend_signal_entry_t& entry = SIGG(handlers)[SIGPROF - 1];
  // This one is max_input_time, which the script's own limit replaces; there is no input to time.
  const bool is_needless =
      begins_request && PG(max_input_time) != -1 && request.message.body_bytes == 0;
  if (!request.signals && timer.handler != nullptr && timer.is_fresh() &&
      (is_needless || seconds == timer.seconds)) {
    if (begins_request) entry = {timer.handler_flags, timer.handler};
    EG(timeout_seconds) = seconds;
    zend_atomic_bool_store_ex(&EG(timed_out), false);
    return;
  }

  if (seconds <= 0) timer.stop();
  php_set_timeout(seconds, begins_request);
  timer.seconds = std::max<zend_long>(seconds, 0);
  timer.set_at = Clock::now();
  if (begins_request) {
    timer.handler_flags = entry.flags;
    timer.handler = entry.handler;
  }
}

// A fresh timer is far from its end, and the next limit that is set deals with it.
void unset_time_limit(Request& request) {
  CpuTimer& timer = request.worker.cpu_timer;
  if (request.signals || !timer.is_fresh()) timer.stop();
  zend_atomic_bool_store_ex(&EG(timed_out), false);
}

}  // namespace

bool CpuTimer::is_fresh() const { return seconds != 0 && Clock::now() - set_at < kReusedFor; }

void CpuTimer::stop() {
  if (seconds == 0) return;
  // PHP stops a timer only when it believes that one runs.
  const zend_long believed = std::exchange(EG(timeout_seconds), std::exchange(seconds, 0));
  php_unset_timeout();
  EG(timeout_seconds) = believed;
}

}  // namespace velocity

void zend_set_timeout(zend_long seconds, bool reset_signals) {
  velocity::Request* request = velocity::current_request();
  if (request == nullptr) return velocity::php_set_timeout(seconds, reset_signals);
  velocity::set_time_limit(*request, seconds, reset_signals);
}

void zend_unset_timeout() {
  velocity::Request* request = velocity::current_request();
  if (request == nullptr) return velocity::php_unset_timeout();
  velocity::unset_time_limit(*request);
}
