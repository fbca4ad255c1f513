// Reads what a process costs from /proc. The kernel checks the right to smaps_rollup only as it is
// opened, so a process that the supervisor may not look into hands over its own.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "core/system/fd.h"

namespace velocity {

struct MemoryReading {
  std::uint64_t pss_kb = 0;
  std::uint64_t private_kb = 0;
  std::uint64_t page_tables_kb = 0;
};

class MemoryFiles {
 public:
  // The sender is not trusted: anything but a smaps_rollup is dropped, since a read might block.
  void adopt(Fd file);
  // Closes those whose processes have ended, if it holds more than `expected`.
  void prune(std::size_t expected);

  // Nothing when it has gone, or may not be read.
  [[nodiscard]] std::optional<MemoryReading> read(pid_t pid) const;

 private:
  std::unordered_map<pid_t, Fd> adopted_;
  std::size_t size_after_pruning_ = 0;
};

}  // namespace velocity
