// This process's address space, as the kernel lists it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/base/result.h"

namespace velocity {

inline constexpr std::size_t kPageBytes = 4096;

struct MemoryRange {
  char* begin;
  char* end;

  [[nodiscard]] std::size_t bytes() const { return end - begin; }
  [[nodiscard]] bool overlaps(const MemoryRange& other) const {
    return begin < other.end && other.begin < end;
  }
};

struct Mapping : MemoryRange {
  bool is_writable = false;
  bool is_executable = false;
  bool is_shared = false;
  bool is_wiped_on_fork = false;  // Known only with Detail::kFlags.
  std::string name;

  [[nodiscard]] bool is_stack() const { return name == "[stack]"; }
};

// The flags cost a walk of all page tables.
enum class Detail { kPlain, kFlags };

// In ascending order.
Result<std::vector<Mapping>> list_mappings(Detail detail = Detail::kPlain);

}  // namespace velocity
