// The purge tables of one set of instances. Each application has one to itself, so that no purge of
// its can cost another a page. It keeps that table from edge to edge, since an instance that drains
// may still serve a POST.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/purge/table.h"
#include "core/system/shared_memory.h"
#include "instances/shared/scoreboard/applications.h"
#include "instances/shared/scoreboard/cluster_board.h"

namespace velocity {

// For the whole server, by kind.
using PurgeCounts = std::array<std::atomic<std::uint64_t>, cache::kPurgeKindNames.size()>;

class PurgeBoard {
 public:
  // They must outlive it.
  struct Surroundings {
    PurgeCounts* counts;
    const ClusterBoard* cluster;
    const ApplicationBoard* applications;
  };

  // `earlier` are those that are still in use, the newest last.
  static Result<PurgeBoard> create(const std::vector<std::string>& applications,
                                   std::span<const PurgeBoard* const> earlier,
                                   Surroundings surroundings);

  // These pass it to an instance, as for SharedMemory. The first returns the blocks' sizes.
  std::vector<std::size_t> share(std::vector<int>& descriptors) const;
  [[nodiscard]] const std::vector<std::size_t>& table_numbers() const { return numbers_; }
  static Result<PurgeBoard> receive(std::deque<Fd>& descriptors,
                                    std::span<const std::size_t> block_sizes,
                                    std::vector<std::size_t> table_numbers,
                                    Surroundings surroundings);
  void close_descriptors();

  // Only a table that is used costs memory.
  [[nodiscard]] const cache::PurgeTable& table(std::size_t application) const {
    return find(application);
  }
  // They hold on this server when it returns, and are on their way to the rest of its cluster.
  void apply(std::size_t application, std::span<const cache::Purge> purges) const;
  // For those that another server has made.
  void apply_here(std::size_t application, std::span<const cache::Purge> purges) const;
  // Outdates its pages on this server, and counts as no purge.
  void discard_pages(std::size_t application) const { find(application).apply({}); }

  [[nodiscard]] const PurgeCounts& counts() const { return *surroundings_.counts; }
  [[nodiscard]] const ClusterRow& cluster() const { return surroundings_.cluster->row(); }

 private:
  explicit PurgeBoard(Surroundings surroundings) : surroundings_{surroundings} {}

  [[nodiscard]] cache::PurgeTable& find(std::size_t application) const;

  Surroundings surroundings_;
  std::vector<std::shared_ptr<SharedMemory>> blocks_;  // Each at least doubles the room.
  std::vector<std::size_t> numbers_;                   // Of each application's table.
  std::vector<std::string> names_;                     // Only in the supervisor.
};

}  // namespace velocity
