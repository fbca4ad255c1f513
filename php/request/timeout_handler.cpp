#include "php/request/timeout_handler.h"

#include <csignal>

#include "core/protocol/timeout_signal.h"
#include "php/request/request.h"
#include "php/slow_log/entry.h"

namespace velocity {
namespace {

constexpr long kInterruptWaitNanoseconds = 100'000'000;

[[noreturn]] void die_with_group() {
  ::kill(-::getpid(), SIGKILL);
  ::kill(::getpid(), SIGKILL);  // A script can leave the group.
  ::_exit(EXIT_FAILURE);
}

// For a script that is blocked outside any function, as in an include, and so sees no interrupt.
void repeat_signal_soon() {
  sigevent event{.sigev_signo = kTimeoutSignal, .sigev_notify = SIGEV_SIGNAL};
  const itimerspec when{.it_value = {.tv_nsec = kInterruptWaitNanoseconds}};
  timer_t timer{};
  if (::timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return die_if_timed_out();
  ::timer_settime(timer, 0, &when, nullptr);
}

void on_timeout_signal(int /*number*/, siginfo_t* info, void* /*context*/) {
  die_if_timed_out();
  if (info->si_code != SI_QUEUE || info->si_pid != ::getppid()) return;  // Not from the zygote.
  Request* request = current_request();
  const auto sequence = static_cast<std::uint32_t>(info->si_value.sival_int);
  if (request == nullptr || request->message.sequence != sequence) die_with_group();

  const int saved_errno = errno;
  if (SlowEntry entry{"timed out", request->message}; entry.innermost() != Innermost::kUserCode) {
    entry.write();
    die_with_group();
  }
  request->has_timed_out = true;
  zend_atomic_bool_store_ex(&EG(vm_interrupt), true);
  repeat_signal_soon();
  errno = saved_errno;
}

}  // namespace

void install_timeout_handler() {
  struct sigaction action {};
  action.sa_sigaction = on_timeout_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  ::sigfillset(&action.sa_mask);
  ::sigaction(kTimeoutSignal, &action, nullptr);
}

void die_if_timed_out() {
  const Request* request = current_request();
  if (request == nullptr || !request->has_timed_out) return;
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);  // Or the repeated signal could log it twice.
  SlowEntry{"timed out", request->message}.write();
  die_with_group();
}

}  // namespace velocity
