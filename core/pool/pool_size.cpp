#include "core/pool/pool_size.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/units.h"

namespace velocity {
namespace {

constexpr std::uint64_t kWorkerBytesMin = 8 * kMiB;
constexpr std::uint64_t kSetAsideBytesMax = 1024 * kMiB;
constexpr std::uint64_t kWorkersPerCore = 8;
constexpr std::uint64_t kAutomaticWorkersMax = 64;
constexpr unsigned kAutomaticWorkersEachMin = 4;
constexpr unsigned kSharingWorkersMin = 2;  // A script may wait for a request to its own site.

}  // namespace

std::uint64_t PoolMemory::worker_bytes() const { return std::max(kWorkerBytesMin, zygote_bytes); }

std::uint64_t PoolMemory::pool_bytes() const {
  return total_bytes - std::min(kSetAsideBytesMax, total_bytes / 4);
}

AutomaticSize automatic_size(const PoolMemory& memory, unsigned cores, unsigned instances) {
  const std::uint64_t by_cores = kWorkersPerCore * cores;
  const std::uint64_t total = std::min({memory.workers_that_fit(), by_cores, kAutomaticWorkersMax});
  const auto each = static_cast<unsigned>(total / instances);
  if (each < kAutomaticWorkersEachMin) {
    return {kAutomaticWorkersEachMin,
            fmt::format("never fewer than {} an instance", kAutomaticWorkersEachMin)};
  }
  if (total == by_cores) {
    return {each, fmt::format("{} a core, with {} usable", kWorkersPerCore, cores)};
  }
  if (total == kAutomaticWorkersMax) return {each, fmt::format("at most {} in all", total)};
  return {each,
          fmt::format("what fits in {} MB of {} MB, at {} MB a worker", memory.pool_bytes() / kMiB,
                      memory.total_bytes / kMiB, memory.worker_bytes() / kMiB)};
}

std::vector<unsigned> share_memory(std::uint64_t total_bytes, std::span<const PoolDemand> demands,
                                   unsigned cores, unsigned instances) {
  std::uint64_t left = PoolMemory{total_bytes}.pool_bytes();
  for (const auto& [workers, zygote_bytes] : demands) {
    const std::uint64_t worker_bytes = PoolMemory{total_bytes, zygote_bytes}.worker_bytes();
    left -= std::min(left, zygote_bytes + std::uint64_t{workers} * instances * worker_bytes);
  }

  const auto sharing =
      static_cast<std::uint64_t>(std::ranges::count(demands, 0U, &PoolDemand::workers));
  std::vector<unsigned> sizes;
  for (const auto& [workers, zygote_bytes] : demands) {
    if (workers != 0) {
      sizes.push_back(workers);
      continue;
    }
    const PoolMemory memory{total_bytes, zygote_bytes};
    const std::uint64_t fitting = left / sharing / memory.worker_bytes() / instances;
    sizes.push_back(static_cast<unsigned>(std::clamp<std::uint64_t>(
        fitting, kSharingWorkersMin, automatic_size(memory, cores, instances).workers)));
  }
  return sizes;
}

std::vector<std::vector<unsigned>> split_cpus(const std::vector<unsigned>& cpus,
                                              unsigned instances) {
  std::vector<std::vector<unsigned>> groups(instances);
  if (instances > cpus.size()) {
    for (unsigned i = 0; i < instances; ++i) groups[i] = {cpus[i % cpus.size()]};
  } else {
    for (std::size_t i = 0; i < cpus.size(); ++i) {
      groups[i * instances / cpus.size()].push_back(cpus[i]);
    }
  }
  return groups;
}

}  // namespace velocity
