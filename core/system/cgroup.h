// What the control groups of this process allow it, in cgroup v1, v2 or a mix of the two.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace velocity {

struct CgroupLimits {
  struct Tasks {
    std::string file;
    std::uint64_t most = 0;
    std::uint64_t in_use = 0;
  };

  // Each is the lowest among the group and those of its ancestors that are in sight.
  std::optional<std::uint64_t> memory_bytes;
  std::optional<std::uint64_t> cores;  // The CPU quota, rounded up.

  std::vector<Tasks> tasks;  // One for each group that has a pids.max.
};

// `root` stands before every path. What cannot be read sets no limit.
CgroupLimits read_cgroup_limits(const std::string& root = "");

// The first word of a file in /proc or /sys, unless that is "max", -1 or missing.
std::optional<std::uint64_t> read_kernel_number(const std::string& path);

}  // namespace velocity
