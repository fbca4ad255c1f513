#include "php/process/process_attributes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <filesystem>

namespace velocity {
namespace {

// In the order of Linux's numbers for them.
constexpr std::array kLimitNames{"CPU",      "FSIZE",  "DATA",    "STACK", "CORE",  "RSS",
                                 "NPROC",    "NOFILE", "MEMLOCK", "AS",    "LOCKS", "SIGPENDING",
                                 "MSGQUEUE", "NICE",   "RTPRIO",  "RTTIME"};
constexpr std::array kNamespaceNames{"cgroup",           "ipc",  "mnt", "net",
                                     "pid_for_children", "user", "uts"};

std::string format_limit(rlim_t limit) {
  return limit == RLIM_INFINITY ? "unlimited" : std::to_string(limit);
}

std::string format_groups() {
  std::vector<gid_t> groups(std::max(::getgroups(0, nullptr), 0));
  groups.resize(std::max(::getgroups(static_cast<int>(groups.size()), groups.data()), 0));
  return fmt::format("[{}]", fmt::join(groups, " "));
}

std::string format_cpus() {
  cpu_set_t allowed{};
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return fmt::format("[{}]", fmt::join(cpus, " "));
}

}  // namespace

ProcessAttributes::ProcessAttributes()
    : values_{{"user ids", fmt::format("{}/{}", ::getuid(), ::geteuid())},
              {"group ids", fmt::format("{}/{}", ::getgid(), ::getegid())},
              {"groups", format_groups()},
              {"session", std::to_string(::getsid(0))},
              {"process group", std::to_string(::getpgrp())},
              {"CPUs", format_cpus()},
              {"priority", std::to_string(::getpriority(PRIO_PROCESS, 0))}} {
  for (int resource = 0; const char* name : kLimitNames) {
    rlimit limit{};
    ::getrlimit(resource++, &limit);
    values_.emplace_back(fmt::format("RLIMIT_{}", name),
                         format_limit(limit.rlim_cur) + '/' + format_limit(limit.rlim_max));
  }
  for (const char* name : kNamespaceNames) {
    std::error_code ignored;
    values_.emplace_back(
        fmt::format("{} namespace", name),
        std::filesystem::read_symlink(fmt::format("/proc/self/ns/{}", name), ignored));
  }
}

std::string ProcessAttributes::describe_changes() const {
  const ProcessAttributes now;
  std::vector<std::string> changes;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const auto& [name, before] = values_[i];
    const std::string& after = now.values_[i].second;
    if (after != before) changes.push_back(fmt::format("{} from {} to {}", name, before, after));
  }
  return fmt::format("{}", fmt::join(changes, ", "));
}

}  // namespace velocity
