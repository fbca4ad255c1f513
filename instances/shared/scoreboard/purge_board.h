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

namespace velocity {

// For the whole server, by kind.
using PurgeCounts = std::array<std::atomic<std::uint64_t>, cache::kPurgeKindNames.size()>;

class PurgeBoard {
 public:
  // `earlier` are those that are still in use, the newest last.
  static Result<PurgeBoard> create(const std::vector<std::string>& applications,
                                   std::span<const PurgeBoard* const> earlier, PurgeCounts& counts);

  // These pass it to an instance, as for SharedMemory. The first returns the blocks' sizes.
  std::vector<std::size_t> share(std::vector<int>& descriptors) const;
  [[nodiscard]] const std::vector<std::size_t>& table_numbers() const { return numbers_; }
  static Result<PurgeBoard> receive(std::deque<Fd>& descriptors,
                                    std::span<const std::size_t> block_sizes,
                                    std::vector<std::size_t> table_numbers, PurgeCounts& counts);
  void close_descriptors();

  // Only a table that is used costs memory.
  [[nodiscard]] const cache::PurgeTable& table(std::size_t application) const {
    return find(application);
  }
  void apply(std::size_t application, const cache::Purge& purge) const;
  [[nodiscard]] const PurgeCounts& counts() const { return *counts_; }

 private:
  explicit PurgeBoard(PurgeCounts& counts) : counts_{&counts} {}

  [[nodiscard]] cache::PurgeTable& find(std::size_t application) const;

  PurgeCounts* counts_;
  std::vector<std::shared_ptr<SharedMemory>> blocks_;  // Each at least doubles the room.
  std::vector<std::size_t> numbers_;                   // Of each application's table.
  std::vector<std::string> names_;                     // Only in the supervisor.
};

}  // namespace velocity
