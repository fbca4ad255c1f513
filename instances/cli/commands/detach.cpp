#include "instances/cli/commands/detach.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "core/system/files.h"
#include "core/system/packets.h"
#include "core/system/process.h"
#include "instances/supervisor/control/control_protocol.h"
#include "instances/supervisor/files/pid_file.h"
#include "instances/supervisor/lifecycle/supervisor.h"
#include "instances/supervisor/process/managed_process.h"

namespace velocity {
namespace {

constexpr int kEchoIntervalMs = 50;

// `notice` gets a packet when the server serves, and otherwise ends with the process.
[[noreturn]] void become_supervisor(const settings::Invocation& invocation, const Fd& log,
                                    Fd notice) {
  ::setsid();
  ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  ::dup2(log.borrow(), STDOUT_FILENO);
  ::dup2(log.borrow(), STDERR_FILENO);
  close_all_except({notice.borrow()});
  std::exit(supervise(invocation, [&] {
    send_packet(notice.borrow(), "serving", {});
    notice = {};
  }));
}

// The supervisor reports what is wrong with the settings.
Duration longest_start(const settings::Invocation& invocation) {
  std::vector<std::string> ignored;
  const auto loaded = settings::load(invocation, ignored);
  const WarmupSettings settings = loaded ? loaded->applications.front() : ApplicationSettings{};
  const WarmupConfig warmup{.script = settings.warmup,
                            .preload = settings.preload,
                            .timeout_seconds = in_seconds(settings.warmup_timeout)};
  return std::max(kReleasePatience, start_patience({.warmup = warmup}));
}

Result<> await_serving(pid_t supervisor, Duration patience, const Fd& notice, const Fd& log) {
  const Time deadline = Clock::now() + patience;
  pollfd watched{notice.borrow(), POLLIN};
  for (bool has_news = false; !has_news;) {
    if (Clock::now() > deadline) {
      ::kill(supervisor, SIGKILL);  // Not reaped yet, so still ours.
      return fail("the server was not ready within {} s", in_seconds(patience));
    }
    has_news = ::poll(&watched, 1, kEchoIntervalMs) > 0;
    std::ignore = write_all(STDERR_FILENO, read_all(log.borrow()).value_or(""));
  }
  if (char first = 0; ::read(notice.borrow(), &first, 1) == 1) return {};
  int status = 0;
  ::waitpid(supervisor, &status, 0);
  return fail("the server did not start: it {}", describe_exit(status));
}

}  // namespace

Result<> adopt(const settings::Invocation& invocation) {
  if (::chdir(invocation.directory.c_str()) != 0) {
    return fail_errno("cannot enter {}, where the server was started", invocation.directory);
  }
  ::umask(invocation.file_mask);
  ::clearenv();
  for (const auto& [name, value] : invocation.environment) ::setenv(name.c_str(), value.c_str(), 1);
  return {};
}

Result<Fd> open_log(const RunFiles& files) {
  return files.open_own(RunFile::kLog, O_WRONLY | O_APPEND | O_CREAT, 0640);
}

Result<> start_detached(const settings::Invocation& invocation, const RunFiles& files) {
  if (auto alone = check_none_runs(files); !alone) return alone;
  if (auto stale = describe_stale_pid_file(files); !stale) return fail(stale.error());
  const auto log = open_log(files);
  if (!log) return fail(log.error());
  const auto new_lines = files.open_own(RunFile::kLog, O_RDONLY);
  if (!new_lines) return fail(new_lines.error());
  ::lseek(new_lines->borrow(), 0, SEEK_END);

  auto notice = make_packet_pair();
  if (!notice) return fail(notice.error());
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot fork");
  if (pid == 0) become_supervisor(invocation, *log, std::move(notice->second));
  notice->second = {};
  return await_serving(pid, longest_start(invocation), notice->first, *new_lines);
}

}  // namespace velocity
