// The arithmetic of a pool's size and place.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace velocity {

struct PoolMemory {
  std::uint64_t total_bytes = 0;
  std::uint64_t zygote_bytes = 0;

  // An estimate. An idle worker shares nearly all with the zygote, and a busy one may need more.
  [[nodiscard]] std::uint64_t worker_bytes() const;
  // What is left when the system and the database have had their part.
  [[nodiscard]] std::uint64_t pool_bytes() const;
  [[nodiscard]] std::uint64_t workers_that_fit() const { return pool_bytes() / worker_bytes(); }
};

struct AutomaticSize {
  unsigned workers = 0;  // For each instance.
  std::string reason;
};

AutomaticSize automatic_size(const PoolMemory& memory, unsigned cores, unsigned instances);

// One application that is awake.
struct PoolDemand {
  unsigned workers = 0;  // For each instance; 0 for an automatic size.
  std::uint64_t zygote_bytes = 0;
};

// The size of each pool where several applications run. The zygotes and the pools of a given size
// take their part of the memory, and the other pools share the rest equally.
std::vector<unsigned> share_memory(std::uint64_t total_bytes, std::span<const PoolDemand> demands,
                                   unsigned cores, unsigned instances);

// A group of neighbours for each instance, as even as can be. With more instances than CPUs, each
// gets one CPU, in turn.
std::vector<std::vector<unsigned>> split_cpus(const std::vector<unsigned>& cpus,
                                              unsigned instances);

}  // namespace velocity
