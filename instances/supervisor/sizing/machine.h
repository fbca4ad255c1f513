// What the machine, the control groups and the resource limits leave to the server. Only reads.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace velocity {

struct SystemLimit {
  std::string name;
  std::string remedy;  // A format, with {0} for the figure that is needed.
  std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t in_use = 0;
};

struct Machine {
  std::uint64_t memory_bytes = 0;
  std::vector<unsigned> cpus;  // The affinity mask, which a cpuset narrows. Ascending.
  std::optional<std::uint64_t> quota_cores;

  SystemLimit descriptors;  // This and the next hold for each process.
  SystemLimit mappings;
  std::vector<SystemLimit> processes;
};

// `user` is whom the workers run as. `root` stands before every path in /proc and /sys.
Machine read_machine(uid_t user, const std::string& root = "");

// 0 for a process that has gone.
std::uint64_t resident_bytes(pid_t pid);

}  // namespace velocity
