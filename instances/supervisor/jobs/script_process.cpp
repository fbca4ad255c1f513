#include "instances/supervisor/jobs/script_process.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cassert>

#include "core/base/log.h"
#include "core/system/files.h"
#include "core/system/resource_limits.h"
#include "instances/supervisor/jobs/script_kind.h"

namespace velocity {
namespace {

constexpr int kExitCannotRun = 127;  // As in a shell.

Result<Pipe> open_output_pipe(const CommandLinePhp& php) {
  return make_pipe().map([&](Pipe ends) {
    ::fcntl(ends.reader.borrow(), F_SETFL, O_NONBLOCK);
    // Only its owner can open it anew, as /dev/stderr.
    if (php.identity) std::ignore = ::fchown(ends.writer.borrow(), php.identity->uid, -1);
    return ends;
  });
}

// A background group that reads its controlling terminal is stopped; another session is not.
void lead_own_group() {
  if (::isatty(STDIN_FILENO) != 0) {
    ::setsid();
  } else {
    ::setpgid(0, 0);
  }
}

// The parent keeps both ends. Whichever closes first makes the kernel signal the other's owner,
// which it knows by reference, so a number that is used again cannot be hit.
Result<> tie_group_to(const Pipe& lifeline) {
  for (const int end : {lifeline.reader.borrow(), lifeline.writer.borrow()}) {
    if (::fcntl(end, F_SETOWN, -::getpid()) != 0 || ::fcntl(end, F_SETSIG, SIGKILL) != 0 ||
        ::fcntl(end, F_SETFL, O_ASYNC) != 0) {
      return fail_errno("cannot tie the script to its supervisor");
    }
  }
  return {};
}

void redirect_to(const Fd& output) {
  ::dup2(output.borrow(), STDOUT_FILENO);
  ::dup2(output.borrow(), STDERR_FILENO);
  ::close(STDIN_FILENO);
  ::open("/dev/null", O_RDONLY);
}

void restore_default_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

void tell(const Error& error) { std::ignore = write_all(STDERR_FILENO, error.message + '\n'); }

// At each run, since a deployment may have replaced the file.
Result<std::vector<std::string>> command_for(const CommandLinePhp& php,
                                             const BackgroundScript& script) {
  if (!script.program.empty())
    return locate_program(script).map([](const std::string& path) { return std::vector{path}; });
  return identify_script(script.path).map([&](ScriptKind kind) {
    if (kind != ScriptKind::kPhp) return std::vector{script.path};
    std::vector<std::string> words = php.command;
    words.insert(words.end(), {"-f", script.path, "--"});
    return words;
  });
}

// Returns only if it fails.
Result<> exec_script(const CommandLinePhp& php, const BackgroundScript& script, pid_t parent) {
  ::closefrom(STDERR_FILENO + 1);
  restore_descriptor_limit(0);
  if (::setpriority(PRIO_PROCESS, 0, script.niceness) != 0) {
    tell(fail_errno("cannot take niceness {}", script.niceness).value());
  }
  if (php.identity) {
    if (auto became = become(*php.identity); !became) return became;
  }
  if (auto tied = die_with_parent(parent); !tied) return tied;

  auto command = enter_surroundings(php, script).and_then([&] { return command_for(php, script); });
  if (!command) return fail(command.error());
  std::vector<std::string>& words = *command;
  words.insert(words.end(), script.arguments.begin(), script.arguments.end());
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  restore_default_signals();
  ::execv(argv[0], argv.data());
  return fail_errno("cannot run {}", words[0]);
}

}  // namespace

ScriptProcess::ScriptProcess(uring::Loop& loop, Children& children, std::string label,
                             OnExit on_exit)
    : loop_{loop},
      children_{children},
      label_{std::move(label)},
      on_exit_{std::move(on_exit)},
      grace_over_{loop, [this] { end_grace(); }},
      conclude_{loop, [this] { conclude(); }} {}

Result<> ScriptProcess::start(const CommandLinePhp& php, const BackgroundScript& script) {
  assert(!running());
  auto lifeline = make_pipe();
  if (!lifeline) return fail(lifeline.error());
  auto output = php.logs_output ? open_output_pipe(php) : Pipe{};
  if (!output) return fail(output.error());

  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot fork");
  if (pid == 0) {
    if (php.logs_output) redirect_to(output->writer);
    lead_own_group();
    tell(
        tie_group_to(*lifeline).and_then([&] { return exec_script(php, script, parent); }).error());
    ::_exit(kExitCannotRun);
  }

  application_ = php.application;
  grace_ = script.grace;
  stopping_ = false;
  lifeline_ = std::move(*lifeline);
  if (php.logs_output) output_.emplace(loop_, std::move(output->reader), application_, label_);
  const auto on_reaped = [this](int wait_status) {
    wait_status_ = wait_status;
    conclude_.schedule();
  };
  child_.emplace(children_, pid, on_reaped, Child::Role::kScript);
  return {};
}

void ScriptProcess::stop(int signal_number) {
  if (!running() || std::exchange(stopping_, true)) return;
  signal(signal_number);
  grace_over_.set_in(grace_);
}

void ScriptProcess::signal(int number) const {
  if (child_) child_->signal(number);
}

void ScriptProcess::end_grace() {
  if (!child_ || !child_->running()) return;
  const log::ApplicationScope scope{application_};
  log::warning("{} still runs after its grace of {} s, and is killed", label_, in_seconds(grace_));
  signal(SIGKILL);  // It may have left its group.
  lifeline_ = {};
}

void ScriptProcess::conclude() {
  grace_over_.cancel();
  lifeline_ = {};
  output_.reset();
  child_.reset();
  on_exit_(wait_status_);
}

}  // namespace velocity
