#include "instances/cli/commands/supervise.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <filesystem>

#include "core/base/log.h"
#include "core/base/text.h"
#include "instances/supervisor/jobs/job_keeper.h"

namespace velocity {
namespace {

constexpr double kGraceSecondsMax = 24 * 3600;

template <class Number>
Result<> read_number(std::string_view flag, std::string_view text, Number least, Number most,
                     Number& number) {
  const auto parsed = parse_number<Number>(trim(text));
  if (!parsed || !(*parsed >= least && *parsed <= most)) {
    return fail("{}: \"{}\" is not a {}number from {} to {}", flag, text,
                std::is_integral_v<Number> ? "whole " : "", least, most);
  }
  number = *parsed;
  return {};
}

Result<> read_job_option(std::string_view flag, std::string_view text, JobSettings& job) {
  if (flag == "--count") return read_number(flag, text, 1U, settings::kJobProcessesMax, job.count);
  if (flag == "--nice") return read_number(flag, text, -20, 19, job.script.niceness);
  if (flag == "--grace") {
    double seconds = 0;
    return read_number(flag, text, 0.0, kGraceSecondsMax, seconds).map([&] {
      job.script.grace = std::chrono::ceil<Duration>(std::chrono::duration<double>{seconds});
    });
  }
  Result<> read;
  while (read && !text.empty()) {
    read = read_number(flag, take_until(text, ','), 0, 255, job.restart_on.emplace_back());
  }
  return read;
}

Result<JobSettings> read_job_options(CommandOptions options) {
  JobSettings job;
  job.script.path = options.extract(kOperand).mapped().front();
  job.script.name = std::filesystem::path{job.script.path}.filename();
  job.script.arguments = std::move(options.extract(kPassedOn).mapped());
  for (const auto& [flag, values] : options) {
    for (const std::string& value : values) {
      if (auto read = read_job_option(flag, value, job); !read) return fail(read.error());
    }
  }
  return job;
}

Result<PhpSettings> read_php_flags(const settings::Invocation& invocation) {
  settings::Scopes php;
  for (const auto& [setting, value, origin, base] :
       settings::from_flags(invocation.flags, invocation.directory)) {
    const std::string_view flag = setting->flag;
    if (flag != "--php-cli" && flag != "--php-ini" && flag != "--define") {
      return fail("{} is a flag of the server; the script's own arguments go after --", flag);
    }
    if (auto assigned = setting->assign(value, base, php); !assigned) {
      return fail("{}: {}", origin.place, assigned.error().message);
    }
  }
  return php.application;
}

Fd take_signals_for_job() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t taken;
  sigemptyset(&taken);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT}) {
    sigaddset(&taken, number);
  }
  // Under nohup it stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&taken, SIGHUP);
  ::sigprocmask(SIG_BLOCK, &taken, nullptr);
  return Fd{::signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC)};
}

class LoneJob {
 public:
  LoneJob(uring::Loop& loop, const CommandLinePhp& php, const JobSettings& job)
      : loop_{loop},
        signals_{loop, take_signals_for_job()},
        signals_readable_{loop, [this](int, std::string_view) { read_signals(); }},
        end_if_done_{loop, [this] { end_if_done(); }},
        keeper_{loop, children_, std::make_shared<BackgroundRow>(), end_if_done_} {
    signals_readable_.watch_readable(signals_.borrow());
    keeper_.run(php, job);
  }

 private:
  void read_signals() {
    signalfd_siginfo signal{};
    while (::read(signals_.borrow(), &signal, sizeof signal) > 0) {
      act_on(static_cast<int>(signal.ssi_signo));
    }
  }

  void act_on(int number) {
    switch (number) {
      case SIGCHLD: return children_.reap();
      case SIGTERM:
      case SIGINT:
      case SIGQUIT:
      case SIGHUP: return stop(number == SIGHUP ? SIGTERM : number);
      case SIGTSTP:  // The terminal does not reach the job, which would go on reading it.
        keeper_.signal(SIGSTOP);
        ::raise(SIGSTOP);
        return;
      default: return keeper_.signal(number);
    }
  }

  void stop(int number) {
    // Only a person's second Ctrl-C cuts the grace short: timeout(1) sends SIGTERM twice.
    if (std::exchange(stopping_, true) && number == SIGINT) {
      log::warning("stopping at once");
      return loop_.stop();
    }
    keeper_.stop(number);
    end_if_done_.schedule();
  }

  void end_if_done() {
    if (keeper_.ended()) loop_.stop();
  }

  uring::Loop& loop_;
  Children children_{[](pid_t, int) {}};
  uring::Descriptor signals_;
  uring::Operation signals_readable_;
  uring::Task end_if_done_;
  JobKeeper keeper_;
  bool stopping_ = false;
};

}  // namespace

Result<int> run_supervise(const settings::Invocation& invocation, const CommandOptions& options) {
  const auto settings = read_php_flags(invocation);
  if (!settings) return fail(settings.error());
  const auto job = read_job_options(options);
  if (!job) return fail(job.error());
  auto php = plan_command_line_php(*settings, std::nullopt);
  if (!php) return fail(php.error());
  php->logs_output = false;
  // By name where that works, so that a restart follows a link that has been switched.
  php->directory = ::access(invocation.directory.c_str(), X_OK) == 0 ? invocation.directory : ".";
  if (auto found = check_script(*php, job->script); !found) return fail(found.error());

  auto backend = uring::make_epoll_backend();
  if (!backend) return fail(backend.error());
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  uring::Loop loop{std::move(*backend)};
  {
    LoneJob lone_job{loop, *php, *job};
    loop.run();
  }
  Children::end_all();
  return EXIT_SUCCESS;
}

}  // namespace velocity
