#include "instances/supervisor/process/memory_files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "core/base/text.h"
#include "core/system/files.h"
#include "core/system/resource_limits.h"

namespace velocity {
namespace {

// For listeners, channels and callers, also during a reload.
constexpr std::uint64_t kDescriptorsReserved = 2048;

std::optional<std::uint64_t> kb_after(std::string_view label, std::string_view text) {
  const std::size_t found = text.find(label);
  if (found == std::string_view::npos) return std::nullopt;
  text = trim(text.substr(found + label.size()));
  return parse_number<std::uint64_t>(take_until(text, ' '));
}

std::string read_from_start(const Fd& file) {
  std::array<char, 4 * kKiB> text;
  const ssize_t got = ::pread(file.borrow(), text.data(), text.size(), 0);
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0))};
}

bool has_ended(pid_t pid) { return ::kill(pid, 0) != 0 && errno == ESRCH; }

std::optional<pid_t> process_behind(const Fd& file) {
  std::error_code ignored;
  const auto path =
      std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.borrow()), ignored);
  if (path.filename() != "smaps_rollup") return std::nullopt;
  struct statfs system {};
  if (::fstatfs(file.borrow(), &system) != 0 || system.f_type != PROC_SUPER_MAGIC) {
    return std::nullopt;
  }
  return parse_number<pid_t>(path.parent_path().filename().native());
}

}  // namespace

void MemoryFiles::adopt(Fd file) {
  const std::optional<pid_t> pid = process_behind(file);
  if (!pid) return;
  prune(2 * size_after_pruning_);
  const std::uint64_t limit = hard_descriptor_limit();
  if (adopted_.size() < limit - std::min(kDescriptorsReserved, limit / 2)) {
    adopted_[*pid] = std::move(file);
  }
}

void MemoryFiles::prune(std::size_t expected) {
  if (adopted_.size() <= expected) return;
  std::erase_if(adopted_, [](const auto& entry) { return has_ended(entry.first); });
  size_after_pruning_ = adopted_.size();
}

std::optional<MemoryReading> MemoryFiles::read(pid_t pid) const {
  const std::string folder = fmt::format("/proc/{}/", pid);
  const auto adopted = adopted_.find(pid);
  const std::string rollup =
      adopted != adopted_.end()
          ? read_from_start(adopted->second)
          : read_from_start(Fd{::open((folder + "smaps_rollup").c_str(), O_RDONLY | O_CLOEXEC)});
  const auto pss = kb_after("\nPss:", rollup);
  if (!pss) return std::nullopt;
  return MemoryReading{
      .pss_kb = *pss,
      .private_kb = kb_after("\nPrivate_Clean:", rollup).value_or(0) +
                    kb_after("\nPrivate_Dirty:", rollup).value_or(0),
      .page_tables_kb =
          kb_after("\nVmPTE:", read_file(folder + "status").value_or("")).value_or(0)};
}

}  // namespace velocity
