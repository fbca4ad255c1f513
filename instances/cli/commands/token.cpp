#include "instances/cli/commands/token.h"

#include <fmt/ranges.h>
#include <sys/prctl.h>

#include <cstring>

#include "core/base/text.h"
#include "instances/cli/arguments/output.h"
#include "instances/supervisor/control/token_socket.h"
#include "instances/supervisor/files/pid_file.h"

namespace velocity {
namespace {

Result<std::string> token_by_pid_file(const std::string& pid_file) {
  const auto server = RunFiles::beside(pid_file).and_then(running_server);
  if (!server) return fail(server.error());
  const std::optional<pid_t> pid = *server;
  if (!pid) return fail("the server is not running");
  return ask_for_token(*pid);
}

Result<std::string> token_by_process(const std::string& word) {
  const auto pid = parse_number<pid_t>(word);
  if (!pid) return fail("--process: \"{}\" is not a process id", word);
  return ask_for_token(*pid);
}

Result<std::string> token_of_only_server() {
  const std::set<pid_t> pids = find_supervisors();
  if (pids.empty()) return fail("no server is running");
  if (pids.size() == 1) return ask_for_token(*pids.begin());
  return fail("{} servers are running; name one with --pid=FILE, or with --process={}", pids.size(),
              fmt::join(pids, " or --process="));
}

Result<std::string> find_token(const settings::Invocation& invocation,
                               const CommandOptions& options) {
  if (const auto process = options.find("--process"); process != options.end()) {
    return token_by_process(process->second.back());
  }
  const auto pid_file = settings::find_pid_file(invocation);
  if (pid_file) return token_by_pid_file(*pid_file);
  // Flags may have meant another server than the one that runs.
  if (invocation.flags.empty()) return token_of_only_server();
  return fail("{}; or name the supervisor with --process=PID", pid_file.error().message);
}

}  // namespace

void conceal_secret_variables() {
  for (const char* name : kSecretVariables) {
    char* const original = std::getenv(name);
    if (original == nullptr) continue;
    ::prctl(PR_SET_DUMPABLE, 0);
    ::setenv(name, std::string{original}.c_str(), 1);
    ::explicit_bzero(original, std::strlen(original));
  }
}

Result<> restore_secrets(settings::Invocation& recorded, const settings::Invocation& given,
                         const std::string& pid_file) {
  for (const std::string name : kSecretVariables) {
    const auto noted = recorded.environment.find(name);
    if (noted == recorded.environment.end()) continue;
    const Result<std::string> running =
        name == kTokenVariable ? token_by_pid_file(pid_file) : fail("the server does not tell it");
    const auto own = given.environment.find(name);
    if (!running && own == given.environment.end()) {
      return fail("{} is not recorded, and {}; set it for this command too", name,
                  running.error().message);
    }
    noted->second = running ? *running : own->second;
  }
  return {};
}

Result<int> run_token(const settings::Invocation& invocation, const CommandOptions& options) {
  const auto token = find_token(invocation, options);
  if (!token) return fail(token.error());
  return print_and_exit(*token + '\n');
}

}  // namespace velocity
