#include "instances/shared/scoreboard/applications.h"

#include <numeric>

namespace velocity {
namespace {

// Takes room for `count` of them at `place`, which moves on.
template <class Item>
std::span<Item> take_array(char*& place, std::size_t count) {
  return {reinterpret_cast<Item*>(std::exchange(place, place + count * sizeof(Item))), count};
}

}  // namespace

void ApplicationCounts::add(const ApplicationCell& cell) {
  for (std::size_t i = 0; i < responses.size(); ++i) responses[i] += cell.responses[i].get();
  latency_sum_ns += cell.latency_sum_ns.get();
  cache_hits += cell.cache_hits.get();
  cache_misses += cell.cache_misses.get();
  replacements += cell.replacements.get();
  push_delivered += cell.push_delivered.get();
  push_drops += cell.push_drops.get();
}

std::uint64_t ApplicationCounts::requests() const {
  return std::accumulate(responses.begin(), responses.end(), std::uint64_t{0});
}

std::size_t ApplicationBoard::bytes_for(std::size_t applications, std::size_t instances) {
  return applications * (sizeof(ErrorText) + instances * sizeof(ApplicationCell) + sizeof(Row));
}

ApplicationBoard::ApplicationBoard(SharedMemory memory, std::size_t applications,
                                   std::size_t instances)
    : memory_{std::move(memory)} {
  static_assert(sizeof(ErrorText) % alignof(ApplicationCell) == 0);
  char* place = memory_.data();
  errors_ = take_array<ErrorText>(place, applications);
  cells_ = take_array<ApplicationCell>(place, applications * instances);
  rows_ = take_array<Row>(place, applications);
}

Result<ApplicationBoard> ApplicationBoard::create(std::span<const std::string> names,
                                                  std::size_t instances) {
  return SharedMemory::create("velocity-applications", bytes_for(names.size(), instances))
      .map([&](SharedMemory memory) {
        ApplicationBoard board{std::move(memory), names.size(), instances};
        for (std::size_t i = 0; i < names.size(); ++i) board.rows_[i].name.set(names[i]);
        return board;
      });
}

Result<ApplicationBoard> ApplicationBoard::receive(std::deque<Fd>& descriptors,
                                                   std::size_t applications,
                                                   std::size_t instances) {
  return SharedMemory::receive(descriptors, bytes_for(applications, instances))
      .map([&](SharedMemory memory) {
        return ApplicationBoard{std::move(memory), applications, instances};
      });
}

std::optional<std::uint32_t> ApplicationBoard::find(const std::string& name) const {
  if (indexes_.empty()) {
    for (std::uint32_t i = 0; i < size(); ++i) indexes_.emplace(rows_[i].name.get(), i);
  }
  const auto found = indexes_.find(name);
  return found == indexes_.end() ? std::nullopt : std::optional{found->second};
}

ApplicationState ApplicationBoard::state(std::size_t index) const {
  return static_cast<ApplicationState>(rows_[index].state.get() % kApplicationStateNames.size());
}

ApplicationFacts ApplicationBoard::facts(std::size_t index) const {
  const Row& row = rows_[index];
  return {.name = row.name.get(),
          .state = state(index),
          .root = row.root.get(),
          .user = row.user.get(),
          .php_version = row.php_version.get(),
          .mode = row.mode.get(),
          .pool_mode = row.pool_mode.get(),
          .last_error = row.has_error.get() != 0 ? errors_[index].get() : "",
          .php_fails = row.php_fails.get() != 0,
          .generation = row.generation.get(),
          .deploys = row.deploys.get(),
          .pool_size = row.pool_size.get(),
          .max_requests = row.max_requests.get()};
}

void ApplicationBoard::publish(std::size_t index, const ApplicationFacts& facts) {
  Row& row = rows_[index];
  row.root.set(facts.root);
  row.user.set(facts.user);
  row.php_version.set(facts.php_version);
  row.mode.set(facts.mode);
  row.pool_mode.set(facts.pool_mode);
  if (!facts.last_error.empty()) errors_[index].set(facts.last_error);
  row.has_error.set(facts.last_error.empty() ? 0 : 1);
  row.php_fails.set(facts.php_fails ? 1 : 0);
  row.generation.set(facts.generation);
  row.deploys.set(facts.deploys);
  row.pool_size.set(facts.pool_size);
  row.max_requests.set(facts.max_requests);
  row.state.set(static_cast<std::uint64_t>(facts.state));
}

}  // namespace velocity
