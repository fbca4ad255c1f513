#include "instances/supervisor/sizing/terminal.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/base/text.h"
#include "core/system/fd.h"
#include "core/system/files.h"

namespace velocity {
namespace {

constexpr int kAnswerMillisecondsMax = 60'000;

// The supervisor blocks these signals, so they would not interrupt a read.
bool wait_for_answer() {
  sigset_t stopping;
  sigemptyset(&stopping);
  sigaddset(&stopping, SIGINT);
  sigaddset(&stopping, SIGTERM);
  const Fd signals{::signalfd(-1, &stopping, SFD_CLOEXEC)};
  std::array<pollfd, 2> watched{{{STDIN_FILENO, POLLIN, 0}, {signals.borrow(), POLLIN, 0}}};
  const auto ready =
      TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), kAnswerMillisecondsMax));
  return ready > 0 && watched[1].revents == 0;
}

}  // namespace

bool operator_is_present() {
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0) return false;
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground < 0 || foreground == ::getpgrp();
}

bool operator_agrees(std::string_view question) {
  if (!write_all(STDERR_FILENO, fmt::format("{} [y/N] ", question))) return false;
  std::array<char, 256> line{};
  const ssize_t got = wait_for_answer() ? ::read(STDIN_FILENO, line.data(), line.size()) : 0;
  if (got <= 0) {
    (void)write_all(STDERR_FILENO, "\n");
    return false;
  }
  const std::string_view answer = trim({line.data(), static_cast<std::size_t>(got)}, " \t\r\n");
  return equals_ignoring_case(answer, "y") || equals_ignoring_case(answer, "yes");
}

}  // namespace velocity
