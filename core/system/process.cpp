#include "core/system/process.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/base/text.h"
#include "core/system/files.h"

namespace velocity {

void run_on(const cpu_set_t& cpus) {
  if (CPU_COUNT(&cpus) > 0) ::sched_setaffinity(0, sizeof cpus, &cpus);
}

std::string describe_exit(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with code {}", WEXITSTATUS(wait_status));
  const char* name = ::sigabbrev_np(WTERMSIG(wait_status));
  if (name == nullptr) return fmt::format("was killed by signal {}", WTERMSIG(wait_status));
  return fmt::format("was killed by SIG{}", name);
}

void close_all_except(std::vector<int> kept) {
  std::ranges::sort(kept);
  int first = STDERR_FILENO + 1;
  for (const int fd : kept) {
    for (; first < fd; ++first) ::close(first);
    first = std::max(first, fd + 1);
  }
  ::closefrom(first);
}

// /proc/PID/task/TID/children would be shorter, but not every kernel has it.
std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc", ignored}) {
    const auto pid = parse_number<pid_t>(entry.path().filename().native());
    if (!pid) continue;
    const std::string status = read_file(entry.path() / "stat").value_or("");
    std::string_view fields = status;
    fields.remove_prefix(std::min(fields.size(), fields.rfind(')') + sizeof ") S"));
    if (parse_number<pid_t>(take_until(fields, ' ')) == parent) children.push_back(*pid);
  }
  return children;
}

}  // namespace velocity
