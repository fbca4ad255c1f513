#include "php/process/signals.h"

#include <sys/signalfd.h>

namespace velocity {
namespace {

sigset_t zygote_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1})
    ::sigaddset(&signals, number);
  return signals;
}

}  // namespace

void block_zygote_signals() {
  const sigset_t blocked = zygote_signals();
  ::sigprocmask(SIG_SETMASK, &blocked, nullptr);
}

Result<Fd> take_over_signals() {
  block_zygote_signals();
  struct sigaction action {};
  action.sa_handler = SIG_DFL;
  for (int number = 1; number < NSIG; ++number) ::sigaction(number, &action, nullptr);
  // Caught rather than ignored, because the programs that a script runs would go on ignoring it.
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGPIPE, &action, nullptr);
  ::sigaction(SIGXFSZ, &action, nullptr);  // A write at the file size limit then merely fails.
  ::sigaction(SIGUSR1, &action, nullptr);  // A log rotation may send it to every process.

  const sigset_t blocked = zygote_signals();
  Fd signals{::signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK)};
  if (!signals) return fail_errno("cannot watch for signals");
  return signals;
}

void discard_signals(int signal_fd) {
  signalfd_siginfo signal{};
  while (::read(signal_fd, &signal, sizeof signal) > 0) {
  }
}

void unblock_signals() {
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

SavedSignals::SavedSignals() {
  for (int number = 1; number < NSIG; ++number) ::sigaction(number, nullptr, &actions_[number]);
}

void SavedSignals::restore() const {
  ::alarm(0);
  struct sigaction ignore {};
  ignore.sa_handler = SIG_IGN;
  for (int number = 1; number < NSIG; ++number) {
    ::sigaction(number, &ignore, nullptr);  // Drops it if it is pending.
    ::sigaction(number, &actions_[number], nullptr);
  }
  unblock_signals();
}

SignalChanges::SignalChanges(const SavedSignals& before) {
  const SavedSignals now;
  const sigset_t own = zygote_signals();
  sigset_t mask;
  ::sigprocmask(SIG_BLOCK, nullptr, &mask);
  for (int number = 1; number < NSIG; ++number) {
    const struct sigaction& action = now.actions_[number];
    const struct sigaction& old = before.actions_[number];
    if (action.sa_handler != old.sa_handler || action.sa_flags != old.sa_flags) {
      actions_.emplace_back(number, action);
    }
    if (::sigismember(&mask, number) > ::sigismember(&own, number)) blocked_.push_back(number);
  }
}

void SignalChanges::repeat() const {
  for (const auto& [number, action] : actions_) ::sigaction(number, &action, nullptr);
  if (!blocks_any()) return;
  sigset_t mask;
  ::sigemptyset(&mask);
  for (const int number : blocked_) ::sigaddset(&mask, number);
  ::sigprocmask(SIG_BLOCK, &mask, nullptr);
}

}  // namespace velocity
