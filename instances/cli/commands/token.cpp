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

void conceal_token_variable() {
  char* const original = std::getenv(kTokenVariable);
  if (original == nullptr) return;
  ::prctl(PR_SET_DUMPABLE, 0);
  ::setenv(kTokenVariable, std::string{original}.c_str(), 1);
  ::explicit_bzero(original, std::strlen(original));
}

Result<> restore_token(settings::Invocation& recorded, const settings::Invocation& given,
                       const std::string& pid_file) {
  const auto noted = recorded.environment.find(kTokenVariable);
  if (noted == recorded.environment.end()) return {};
  const auto running = token_by_pid_file(pid_file);
  const auto own = given.environment.find(kTokenVariable);
  if (!running && own == given.environment.end()) {
    return fail("{} is not recorded, and {}; set it for this command too", kTokenVariable,
                running.error().message);
  }
  noted->second = running ? *running : own->second;
  return {};
}

Result<int> run_token(const settings::Invocation& invocation, const CommandOptions& options) {
  const auto token = find_token(invocation, options);
  if (!token) return fail(token.error());
  return print_and_exit(*token + '\n');
}

}  // namespace velocity
