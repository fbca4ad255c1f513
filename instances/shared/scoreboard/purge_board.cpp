#include "instances/shared/scoreboard/purge_board.h"

#include <map>
#include <set>

namespace velocity {
namespace {

std::size_t tables_in(const SharedMemory& block) {
  return block.size() / sizeof(cache::PurgeTable);
}

}  // namespace

Result<PurgeBoard> PurgeBoard::create(const std::vector<std::string>& applications,
                                      std::span<const PurgeBoard* const> earlier,
                                      Surroundings surroundings) {
  std::map<std::string_view, std::size_t> known;
  std::set<std::size_t> taken;
  for (const PurgeBoard* old : earlier) {
    for (std::size_t i = 0; i < old->names_.size(); ++i) known[old->names_[i]] = old->numbers_[i];
    taken.insert(old->numbers_.begin(), old->numbers_.end());
  }

  PurgeBoard board{surroundings};
  board.names_ = applications;
  std::size_t next = 0;
  for (const std::string& name : applications) {
    const auto found = known.find(name);
    while (found == known.end() && taken.contains(next)) ++next;
    board.numbers_.push_back(found != known.end() ? found->second : next++);
  }

  if (!earlier.empty()) board.blocks_ = earlier.back()->blocks_;
  std::size_t room = 0;
  for (const auto& block : board.blocks_) room += tables_in(*block);
  if (next <= room) return board;
  auto block = SharedMemory::create("velocity-purges",
                                    std::max(next - room, room) * sizeof(cache::PurgeTable));
  if (!block) return fail(block.error());
  board.blocks_.push_back(std::make_shared<SharedMemory>(std::move(*block)));
  return board;
}

std::vector<std::size_t> PurgeBoard::share(std::vector<int>& descriptors) const {
  std::vector<std::size_t> sizes;
  for (const auto& block : blocks_) {
    block->share(descriptors);
    sizes.push_back(block->size());
  }
  return sizes;
}

Result<PurgeBoard> PurgeBoard::receive(std::deque<Fd>& descriptors,
                                       std::span<const std::size_t> block_sizes,
                                       std::vector<std::size_t> table_numbers,
                                       Surroundings surroundings) {
  PurgeBoard board{surroundings};
  board.numbers_ = std::move(table_numbers);
  for (const std::size_t bytes : block_sizes) {
    auto block = SharedMemory::receive(descriptors, bytes);
    if (!block) return fail(block.error());
    board.blocks_.push_back(std::make_shared<SharedMemory>(std::move(*block)));
  }
  return board;
}

void PurgeBoard::close_descriptors() {
  for (const auto& block : blocks_) block->close_descriptors();
}

void PurgeBoard::apply(std::size_t application, std::span<const cache::Purge> purges) const {
  apply_here(application, purges);
  if (cluster().is_on && !purges.empty())
    surroundings_.cluster->forward(surroundings_.applications->name(application), purges);
}

void PurgeBoard::apply_here(std::size_t application, std::span<const cache::Purge> purges) const {
  for (const cache::Purge& purge : purges) {
    find(application).apply(purge);
    ++(*surroundings_.counts)[static_cast<std::size_t>(purge.kind)];
  }
}

cache::PurgeTable& PurgeBoard::find(std::size_t application) const {
  std::size_t number = numbers_.at(application);
  auto block = blocks_.begin();
  for (; number >= tables_in(**block); ++block) number -= tables_in(**block);
  return reinterpret_cast<cache::PurgeTable*>((*block)->data())[number];
}

}  // namespace velocity
