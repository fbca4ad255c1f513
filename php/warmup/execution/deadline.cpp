#include "php/warmup/execution/deadline.h"

#include "core/base/units.h"
#include "php/rewind/tasks.h"
#include "php/zend/api.h"

namespace velocity {

// On a signal that neither PHP nor a script's alarm uses.
WarmupDeadline::WarmupDeadline(double seconds, Channel& supervisor)
    : seconds_{seconds}, supervisor_{supervisor} {
  ::setpgid(0, 0);
  struct sigaction action {};
  action.sa_sigaction = expire;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGRTMAX, &action, nullptr);

  sigevent event{
      .sigev_value = {.sival_ptr = this}, .sigev_signo = SIGRTMAX, .sigev_notify = SIGEV_SIGNAL};
  ::timer_create(CLOCK_MONOTONIC, &event, &timer_);
  const auto whole = static_cast<time_t>(seconds);
  const itimerspec when{
      .it_value = {whole, static_cast<long>((seconds - static_cast<double>(whole)) * 1e9)}};
  ::timer_settime(timer_, 0, &when, nullptr);
}

WarmupDeadline::~WarmupDeadline() {
  ::timer_delete(timer_);
  std::signal(SIGRTMAX, SIG_DFL);
  end_programs();
}

// The zygote leaves its group to them. A child stays unreaped, so the warm-up is still refused.
void WarmupDeadline::end_programs() const {
  ::setpgid(0, server_group_);
  if (::getpgrp() != ::getpid() && has_child()) ::kill(-::getpid(), SIGKILL);
}

// It never returns to the code that it interrupts. If it hangs itself, the supervisor kills it.
void WarmupDeadline::expire(int /*number*/, siginfo_t* info, void* /*context*/) {
  const auto& self = *static_cast<WarmupDeadline*>(info->si_value.sival_ptr);
  const char* function = get_active_function_name();
  const bool is_in_internal =
      function != nullptr && !ZEND_USER_CODE(EG(current_execute_data)->func->type);
  self.end_programs();
  self.supervisor_.send(control::Failed{control::Text<2048>{fmt::format(
      "the warm-up was still running after {} s (Q.webserver.warmupTimeout), {}in {}:{}",
      self.seconds_, is_in_internal ? fmt::format("in {}() ", function) : "",
      zend_get_executed_filename(), zend_get_executed_lineno())}});
  ::_exit(EXIT_FAILURE);
}

}  // namespace velocity
