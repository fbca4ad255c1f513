#include "instances/supervisor/sizing/machine.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/text.h"
#include "core/system/cgroup.h"
#include "core/system/files.h"
#include "core/system/resource_limits.h"

namespace velocity {
namespace {

// The number that follows the first `label` in a file of /proc.
std::optional<std::uint64_t> number_after(std::string_view label, const std::string& path) {
  const std::string text = read_file(path).value_or("");
  const std::size_t found = text.find(label);
  if (found == std::string::npos) return std::nullopt;
  const std::string_view rest = trim(std::string_view{text}.substr(found + label.size()));
  return parse_number<std::uint64_t>(rest.substr(0, rest.find_first_of(" \t\n")));
}

std::vector<unsigned> allowed_cpus() {
  cpu_set_t mask{};
  // It fails on a machine with more CPUs than the mask has bits.
  const bool known = ::sched_getaffinity(0, sizeof mask, &mask) == 0;
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!known || CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

SystemLimit sysctl_limit(const std::string& root, const std::string& name, std::uint64_t in_use) {
  std::string path = name;
  std::ranges::replace(path, '.', '/');
  SystemLimit limit{.name = name, .remedy = "`sysctl -w " + name + "={0}`", .in_use = in_use};
  limit.most = read_kernel_number(root + "/proc/sys/" + path).value_or(limit.most);
  return limit;
}

// A process's task directory belongs to its user, and has two links more than it has threads.
std::uint64_t threads_of(uid_t user, const std::string& root) {
  std::uint64_t threads = 0;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{root + "/proc", ignored}) {
    if (!parse_number<pid_t>(entry.path().filename().native())) continue;
    struct stat tasks {};
    if (::stat((entry.path() / "task").c_str(), &tasks) == 0 && tasks.st_uid == user) {
      threads += std::max<std::uint64_t>(tasks.st_nlink, 3) - 2;
    }
  }
  return threads;
}

std::vector<SystemLimit> process_limits(const CgroupLimits& cgroup, uid_t user,
                                        const std::string& root) {
  std::vector<SystemLimit> limits;
  if (user != 0) {  // The kernel exempts root.
    limits.push_back({"the hard limit on the user's processes (RLIMIT_NPROC)",
                      "`ulimit -Hu {0}` as root, or LimitNPROC={0} in the systemd unit",
                      hard_process_limit(), threads_of(user, root)});
  }
  for (const CgroupLimits::Tasks& tasks : cgroup.tasks) {
    limits.push_back({tasks.file, "TasksMax={0} in the systemd unit, or Docker's --pids-limit={0}",
                      tasks.most, tasks.in_use});
  }
  const std::uint64_t threads = number_after("/", root + "/proc/loadavg").value_or(0);
  limits.push_back(sysctl_limit(root, "kernel.pid_max", threads));
  limits.push_back(sysctl_limit(root, "kernel.threads-max", threads));
  return limits;
}

}  // namespace

Machine read_machine(uid_t user, const std::string& root) {
  const CgroupLimits cgroup = read_cgroup_limits(root);
  const std::uint64_t installed =
      limit_or_all(number_after("MemTotal:", root + "/proc/meminfo").value_or(0) * kKiB);
  return {.memory_bytes = std::min(installed, cgroup.memory_bytes.value_or(installed)),
          .cpus = allowed_cpus(),
          .quota_cores = cgroup.cores,
          .descriptors = {"the hard limit on open files (RLIMIT_NOFILE)",
                          "`ulimit -Hn {0}` as root, LimitNOFILE={0} in the systemd unit, or "
                          "Docker's --ulimit nofile={0}",
                          hard_descriptor_limit()},
          .mappings = sysctl_limit(root, "vm.max_map_count", 0),
          .processes = process_limits(cgroup, user, root)};
}

std::uint64_t resident_bytes(pid_t pid) {
  return number_after("\nVmRSS:", fmt::format("/proc/{}/status", pid)).value_or(0) * kKiB;
}

}  // namespace velocity
