#include "core/system/cgroup.h"

#include "core/base/text.h"
#include "core/system/files.h"

namespace velocity {
namespace {

bool lists(std::string_view names, std::string_view name) {
  while (!names.empty()) {
    if (take_until(names, ',') == name) return true;
  }
  return false;
}

std::string_view word_at(std::string_view line, unsigned index) {
  while (index-- > 0) take_until(line, ' ');
  return take_until(line, ' ');
}

// mountinfo writes a blank or a backslash as three octal digits, and systemd's names hold the
// latter.
std::string unescape_mount_path(std::string_view text) {
  std::string path;
  while (!text.empty()) {
    path += take_until(text, '\\');
    if (text.size() < 3) continue;
    path += static_cast<char>((text[0] - '0') * 64 + (text[1] - '0') * 8 + (text[2] - '0'));
    text.remove_prefix(3);
  }
  return path;
}

class Hierarchies {
 public:
  explicit Hierarchies(const std::string& root)
      : root_{root},
        memberships_{read_file(root + "/proc/self/cgroup").value_or("")},
        mounts_{read_file(root + "/proc/self/mountinfo").value_or("")} {}

  // The group's directory, and then those of its ancestors.
  [[nodiscard]] std::vector<std::string> lineage(std::string_view controller) const {
    std::string_view unified_group;
    for (std::string_view lines = memberships_; !lines.empty();) {
      std::string_view line = take_until(lines, '\n');  // ID:CONTROLLERS:GROUP
      take_until(line, ':');
      const std::string_view controllers = take_until(line, ':');
      if (lists(controllers, controller)) return locate(line, "cgroup", controller);
      if (controllers.empty()) unified_group = line;
    }
    return locate(unified_group, "cgroup2", "");
  }

 private:
  [[nodiscard]] std::vector<std::string> locate(std::string_view group, std::string_view type,
                                                std::string_view option) const {
    for (std::string_view lines = mounts_; !lines.empty();) {
      const std::string_view line = take_until(lines, '\n');
      const std::string_view source = line.substr(std::min(line.size(), line.find(" - ")));
      if (word_at(source, 2) != type) continue;
      if (!option.empty() && !lists(word_at(source, 4), option)) continue;

      // A container often has just its own part of the tree mounted.
      std::string top = unescape_mount_path(word_at(line, 3));
      if (top == "/") top.clear();
      if (!fmt::format("{}/", group).starts_with(top + "/")) continue;
      std::string_view below = group == "/" ? "" : group.substr(top.size());

      const std::string mount_point = root_ + unescape_mount_path(word_at(line, 4));
      std::vector<std::string> directories;
      for (; !below.empty(); below = below.substr(0, below.rfind('/'))) {
        directories.push_back(mount_point + std::string{below});
      }
      directories.push_back(mount_point);
      return directories;
    }
    return {};
  }

  std::string root_;
  std::string memberships_;
  std::string mounts_;
};

std::optional<std::uint64_t> kernel_number_at(const std::string& path, unsigned index) {
  const std::string text = read_file(path).value_or("");
  return parse_number<std::uint64_t>(word_at(trim(text, "\n"), index));
}

std::optional<std::uint64_t> quota_in_cores(const std::string& directory) {
  auto quota = kernel_number_at(directory + "/cpu.max", 0);
  auto period = kernel_number_at(directory + "/cpu.max", 1);
  if (!period) {
    quota = read_kernel_number(directory + "/cpu.cfs_quota_us");
    period = read_kernel_number(directory + "/cpu.cfs_period_us");
  }
  if (!quota || !period || *period == 0) return std::nullopt;
  return (*quota + *period - 1) / *period;
}

void keep_lower(std::optional<std::uint64_t>& lowest, std::optional<std::uint64_t> other) {
  if (other && (!lowest || *other < *lowest)) lowest = other;
}

}  // namespace

std::optional<std::uint64_t> read_kernel_number(const std::string& path) {
  return kernel_number_at(path, 0);
}

CgroupLimits read_cgroup_limits(const std::string& root) {
  const Hierarchies hierarchies{root};
  CgroupLimits limits;
  for (const std::string& directory : hierarchies.lineage("memory")) {
    // Above memory.high nothing is killed, but everything crawls.
    for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
      keep_lower(limits.memory_bytes, read_kernel_number(directory + name));
    }
  }
  for (const std::string& directory : hierarchies.lineage("cpu")) {
    keep_lower(limits.cores, quota_in_cores(directory));
  }
  for (const std::string& directory : hierarchies.lineage("pids")) {
    const std::string file = directory + "/pids.max";
    if (const auto most = read_kernel_number(file)) {
      limits.tasks.push_back(
          {file, *most, read_kernel_number(directory + "/pids.current").value_or(0)});
    }
  }
  return limits;
}

}  // namespace velocity
