#include "instances/cli/commands/commands.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "core/base/log.h"
#include "core/base/text.h"
#include "instances/cli/arguments/output.h"
#include "instances/cli/commands/check.h"
#include "instances/cli/commands/service.h"
#include "instances/cli/commands/supervise.h"
#include "instances/cli/commands/token.h"
#include "instances/cli/commands/unit.h"
#include "instances/cli/doctor/doctor.h"
#include "instances/supervisor/lifecycle/supervisor.h"

namespace velocity {
namespace {

constexpr int kExitUsage = 2;

template <auto kComplete, auto kRun>
Result<int> run_after(const settings::Invocation& invocation, const CommandOptions& options) {
  return kRun(kComplete(invocation), options);
}

const std::vector<Command>& commands() {
  static const std::vector<Command> kCommands{
      {{"start"}, "Start the server that --pid names, in the background.", run_start},
      {{"stop", "--stop"},
       "Let its requests finish, and end it.",
       run_after<with_units_pid_file, run_stop>},
      {{"reload", "graceful", "server:reload", "--reload"},
       "Switch it to new code and settings.",
       run_after<with_units_pid_file, run_reload>,
       {{"--app", "NAME", "deploy only this application."}}},
      {{"restart"}, "Stop it, and start it as it was started.", run_restart_outside_unit},
      {{"status"},
       "Report on it; exits with 3 if it is not running.",
       run_after<with_units_pid_file, run_status>,
       {{"--json", "", "answer in JSON."},
        {"--app", "NAME", "report on this application in detail."}}},
      {{"cache:clear"},
       "Purge its response cache: all of it, or the pages that are named.",
       run_after<with_units_pid_file, run_cache_clear>,
       {{"--app", "NAME", "purge only this application's."},
        {"--url", "URL", "purge this page. May be repeated, as may the next two."},
        {"--prefix", "URL", "purge the pages whose URL begins so."},
        {"--tag", "TAG", "purge the pages with this tag."}}},
      {{"task:run"},
       "Have it run a scheduled task now.",
       run_after<with_units_pid_file, run_task>,
       {{"--app", "NAME", "the task is this application's."}},
       "TASK"},
      {{"token"},
       "Print the token that opens its panel and its metrics.",
       run_after<with_running_units_pid_file, run_token>,
       {{"--process", "PID", "ask this supervisor, which needs no pid file."}}},
      {{"check", "-t"},
       "Show each setting with its origin, and try PHP and the warm-up.",
       run_after<with_units_settings, run_check>,
       {{"--app", "NAME", "check only this application."},
        {"--route", "URL", "show what would answer this URL."},
        {"--method", "METHOD", "with --route, for this method. [GET]"},
        {"--header", "HEADER", "with --route, for this \"Name: value\". May be repeated."},
        {"--client", "ADDRESS", "with --route, for this client. [127.0.0.1]"},
        {"--url", "URL", "compare this page with and without the warm-up. May be repeated."}}},
      {{"doctor"},
       "Try what this machine allows, and say how to fix what it does not.",
       run_after<with_units_settings, run_doctor>,
       {{"--app", "NAME", "examine only this application."}}},
      {{"supervise"},
       "Keep a PHP command-line worker running. Its arguments follow --.",
       run_supervise,
       {{"--count", "N", "run this many. [1]"},
        {"--nice", "N", "at this niceness. [10]"},
        {"--grace", "SECONDS", "the time from SIGTERM to SIGKILL. [30]"},
        {"--restart-on", "CODES", "exit codes that are a planned restart, besides 98."}},
       "SCRIPT",
       true},
  };
  return kCommands;
}

// Otherwise the next file that is opened would take the number, and with it the log's lines.
void fill_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

Result<settings::Invocation> capture_invocation(const Arguments& arguments) {
  // Unlike getcwd(), this keeps a link such as /srv/current, so a reload finds the new release.
  const std::unique_ptr<char, decltype(&std::free)> directory{::get_current_dir_name(), &std::free};
  if (!directory) return fail_errno("cannot find the working directory");

  settings::Invocation invocation{
      .flags = arguments.flags, .directory = directory.get(), .file_mask = ::umask(0)};
  ::umask(invocation.file_mask);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view text = *entry;
    const std::string_view name = take_until(text, '=');
    invocation.environment.emplace(name, text);
  }
  return invocation;
}

Result<int> carry_out(const Arguments& arguments) {
  if (!arguments.text.empty()) return print_and_exit(arguments.text);
  const Result<settings::Invocation> invocation = capture_invocation(arguments);
  if (!invocation) return fail(invocation.error());
  if (arguments.command == nullptr) return supervise(*invocation);
  return arguments.command->run(*invocation, arguments.options);
}

}  // namespace

int run_command_line(const std::vector<std::string>& words) {
  fill_standard_descriptors();
  const Result<Arguments> arguments = parse_arguments(words, commands());
  if (!arguments) {
    log::error("{} (see velocity --help)", arguments.error().message);
    return kExitUsage;
  }
  const Result<int> status = carry_out(*arguments);
  if (!status) log::error("{}", status.error().message);
  return status.value_or(EXIT_FAILURE);
}

}  // namespace velocity
