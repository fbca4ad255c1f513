#include "instances/cli/commands/service.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/purge/message.h"
#include "instances/cli/arguments/output.h"
#include "instances/cli/client/control_client.h"
#include "instances/cli/commands/check.h"
#include "instances/cli/commands/detach.h"
#include "instances/cli/commands/token.h"
#include "instances/cli/trial/trial_release.h"
#include "instances/supervisor/control/start_record.h"
#include "instances/supervisor/control/status.h"
#include "instances/supervisor/files/writable.h"

namespace velocity {
namespace {

using settings::Invocation;

constexpr int kExitNotRunning = 3;  // As init scripts have it.

std::string describe_absence(const Error& error) {
  return "the server is not running" + (error.message.empty() ? "" : "; " + error.message);
}

Result<Invocation> recorded_invocation(const std::string& pid_file) {
  return RunFiles::beside(pid_file).and_then(read_start_record);
}

// A script may pass the same flags to every command, so only a different one is worth a word.
void warn_of_new_flags(const Invocation& given, const Invocation& recorded) {
  for (const settings::Flag& flag : given.flags) {
    const std::string_view name = flag.setting->flag;
    const bool is_old = std::ranges::any_of(recorded.flags, [&](const settings::Flag& old) {
      return old.setting == flag.setting && old.text == flag.text;
    });
    if (is_old || name == "--pid" || name == "--config") continue;
    log::warning("{} is ignored: to change the server's flags, stop and start it", name);
  }
}

// "ABOUT_ONE NAME" if --app names an application, and otherwise `about_all`.
Result<std::string> choose_request(const CommandOptions& options, std::string_view about_all,
                                   std::string_view about_one) {
  const auto names = options.find("--app");
  if (names == options.end()) return std::string{about_all};
  if (names->second.size() > 1) {
    return fail("--app is given {} times; name one application at a time", names->second.size());
  }
  std::string request = fmt::format("{} {}", about_one, names->second.front());
  std::ranges::transform(request, request.begin(), to_lower);
  return request;
}

Result<int> ask_and_print(const Invocation& invocation, const std::string& request) {
  const auto report = settings::find_pid_file(invocation).and_then([&](const std::string& path) {
    return ask_server(path, request);
  });
  if (report) return print_and_exit(*report);
  const Error& error = report.error();
  return fail("{}", means_not_running(error) ? describe_absence(error) : error.message);
}

// Without a purge of less than all, it is one that older servers know too.
Result<std::string> choose_purge_request(const CommandOptions& options) {
  using enum cache::Purge::Kind;
  cache::PurgeMessage message;
  for (const auto& [flag, kind] :
       {std::pair{"--url", kUrl}, {"--prefix", kPrefix}, {"--tag", kTag}}) {
    if (!options.contains(flag)) continue;
    for (const std::string& text : options.at(flag)) {
      const cache::Purge& purge = message.purges.emplace_back(cache::Purge{kind, text});
      if (!purge.is_valid()) return fail("{}={}: expected {}", flag, text, purge.expectation());
    }
  }
  auto whole = choose_request(options, "clear-cache", "clear-application-cache");
  if (!whole || message.purges.empty()) return whole;
  message.application = last_value(options, "--app");
  std::ranges::transform(message.application, message.application.begin(), to_lower);
  return "purge " + cache::encode_purge_message(message);
}

Result<int> start_and_report(const Invocation& invocation, const RunFiles& files) {
  return start_detached(invocation, files).and_then([&] {
    return print_and_exit(fmt::format("Started. The log is {}\n", files.path(RunFile::kLog)));
  });
}

}  // namespace

Result<int> run_start(const Invocation& invocation, const CommandOptions& /*options*/) {
  auto files = settings::find_pid_file(invocation).and_then(RunFiles::beside);
  if (!files && files.error().code == ENOENT) {
    std::vector<std::string> ignored;
    files = settings::load(invocation, ignored)
                .and_then([](const Settings& loaded) { return make_pid_directory(loaded.server); })
                .and_then([&] { return settings::find_pid_file(invocation); })
                .and_then(RunFiles::beside);
  }
  if (!files) return fail(files.error());
  return start_and_report(invocation, *files);
}

Result<int> run_stop(const Invocation& invocation, const CommandOptions& /*options*/) {
  const Result<> stopped = settings::find_pid_file(invocation).and_then(stop_server);
  if (stopped) return print_and_exit("Stopped.\n");
  if (!means_not_running(stopped.error())) return fail(stopped.error());
  return print_and_exit(fmt::format("Nothing to stop: {}\n", describe_absence(stopped.error())));
}

Result<int> run_reload(const Invocation& invocation, const CommandOptions& options) {
  const auto pid_file = settings::find_pid_file(invocation);
  if (!pid_file) return fail(pid_file.error());
  if (const auto record = recorded_invocation(*pid_file)) warn_of_new_flags(invocation, *record);

  const auto request = choose_request(options, "reload", "deploy");
  if (!request) return fail(request.error());
  const auto warnings = ask_server(*pid_file, *request);
  if (!warnings) {
    const Error& error = warnings.error();
    return fail("{}", means_not_running(error) ? describe_absence(error) : error.message);
  }
  for (std::string_view rest = *warnings; !rest.empty();)
    log::warning("{}", take_until(rest, '\n'));
  return print_and_exit(options.contains("--app") ? "Deployed.\n" : "Reloaded.\n");
}

Result<int> run_restart(const Invocation& invocation, const CommandOptions& /*options*/) {
  const auto pid_file = settings::find_pid_file(invocation);
  if (!pid_file) return fail(pid_file.error());
  auto record = recorded_invocation(*pid_file);
  if (!record) return fail(record.error());
  if (auto restored = restore_secrets(*record, invocation, *pid_file); !restored) {
    return fail("nothing was stopped or started: {}", restored.error().message);
  }
  warn_of_new_flags(invocation, *record);

  // The settings may name another pid file by now.
  const auto files =
      adopt(*record)
          .and_then([&] { return check_settings(*record); })
          .and_then([&](const Plan& plan) { return trial::try_replacement(plan, *pid_file); })
          .and_then([&] { return settings::find_pid_file(*record); })
          .and_then(RunFiles::beside);
  if (const auto log = files.and_then(open_log); !log) {
    return fail("nothing was stopped or started: {}", log.error().message);
  }

  const Result<> stopped = stop_server(*pid_file);
  if (!stopped && !means_not_running(stopped.error())) return fail(stopped.error());
  return start_and_report(*record, *files);
}

Result<int> run_cache_clear(const Invocation& invocation, const CommandOptions& options) {
  return choose_purge_request(options).and_then(
      std::bind_front(ask_and_print, std::cref(invocation)));
}

Result<int> run_task(const Invocation& invocation, const CommandOptions& options) {
  const std::string task = last_value(options, kOperand);
  if (task.find(' ') != std::string::npos) return fail("a task's name has no blank in it");
  return choose_request(options, "", "").and_then([&](const std::string& application) {
    return ask_and_print(invocation, "run-task " + task + application);
  });
}

Result<int> run_status(const Invocation& invocation, const CommandOptions& options) {
  const bool as_json = options.contains("--json");
  const auto request = as_json ? choose_request(options, "status json", "application-status json")
                               : choose_request(options, "status", "application-status text");
  if (!request) return fail(request.error());
  const auto report = settings::find_pid_file(invocation).and_then([&](const std::string& path) {
    return ask_server(path, *request);
  });
  if (report) return print_and_exit(*report);
  if (!means_not_running(report.error())) return fail(report.error());
  const StatusFormat format = as_json ? StatusFormat::kJson : StatusFormat::kText;
  return print_and_exit(format_stopped_status(report.error().message, format), kExitNotRunning);
}

}  // namespace velocity
