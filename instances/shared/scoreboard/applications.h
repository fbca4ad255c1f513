// The applications of one set of instances in shared memory, in the order of their configuration.
// The supervisor writes a row for each. An instance takes a cell for each one that it serves, so
// that no two count in the same place, and one that only sleeps costs its row alone.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/system/shared_memory.h"
#include "instances/shared/scoreboard/figure.h"

namespace velocity {

enum class ApplicationState : std::uint8_t { kAsleep, kStarting, kAwake, kFailing };
inline constexpr auto kApplicationStateNames =
    std::to_array<std::string_view>({"asleep", "starting", "awake", "failing"});

inline constexpr std::size_t kApplicationNameBytesMax = 256;  // Above the longest host name.
inline constexpr std::size_t kStatusClasses = 5;

// 0 for 1xx.
constexpr std::size_t status_class(std::uint64_t status) {
  return std::clamp<std::size_t>(status / 100, 1, kStatusClasses) - 1;
}

// What the supervisor knows of an application. What is not known is empty.
struct ApplicationFacts {
  std::string name;
  ApplicationState state = ApplicationState::kAsleep;
  std::string root;
  std::string user;
  std::string php_version;
  std::string mode;       // "classic", "rewind" or "fork".
  std::string pool_mode;  // "static", "dynamic" or "fork-per-request".
  std::string last_error;
  bool php_fails = false;  // Otherwise an error is a deploy's, and the release before serves.
  std::uint64_t generation = 0;
  std::uint64_t deploys = 0;
  std::uint64_t pool_size = 0;  // For each instance.
  std::uint64_t max_requests = 0;

  [[nodiscard]] std::string_view state_name() const {
    return kApplicationStateNames[static_cast<std::size_t>(state)];
  }
};

// One instance's figures of one application.
struct alignas(64) ApplicationCell {
  Figure application;  // Its index plus 1; 0 in the first cell that is free.
  std::array<Figure, kStatusClasses> responses;
  Figure latency_sum_ns;
  Figure cache_hits;
  Figure cache_misses;
  Figure replacements;
  Figure push_delivered;
  Figure push_drops;

  // Unlike those above, these end with the instance.
  struct Gauges {
    Figure busy_workers;
    Figure idle_workers;
    Figure starting_workers;
    Figure draining_workers;
    Figure pending_requests;
    Figure cache_pages;
    Figure subscribers;
  } gauges;
};

// The sum of cells, as far as it only grows.
struct ApplicationCounts {
  std::array<std::uint64_t, kStatusClasses> responses{};
  std::uint64_t latency_sum_ns = 0;
  std::uint64_t cache_hits = 0;
  std::uint64_t cache_misses = 0;
  std::uint64_t replacements = 0;
  std::uint64_t push_delivered = 0;  // Once for each subscriber that got a message.
  std::uint64_t push_drops = 0;      // Subscribers that were closed for falling behind.

  void add(const ApplicationCell& cell);
  [[nodiscard]] std::uint64_t requests() const;
};

// All that the instances and the watcher have on an application.
struct ApplicationFigures : ApplicationCounts {
  std::uint64_t busy_workers = 0;
  std::uint64_t idle_workers = 0;
  std::uint64_t starting_workers = 0;
  std::uint64_t draining_workers = 0;
  std::uint64_t pending_requests = 0;
  std::uint64_t cache_pages = 0;
  std::uint64_t subscribers = 0;
  std::uint64_t push_published = 0;  // On this server, since the application has had push.
  std::uint64_t workers_pss_kb = 0;
  std::uint64_t workers_private_kb = 0;
};

class ApplicationBoard {
 public:
  static Result<ApplicationBoard> create(std::span<const std::string> names, std::size_t instances);
  // These pass it to an instance, as for SharedMemory.
  void share(std::vector<int>& descriptors) const { memory_.share(descriptors); }
  static Result<ApplicationBoard> receive(std::deque<Fd>& descriptors, std::size_t applications,
                                          std::size_t instances);
  void close_descriptors() { memory_.close_descriptors(); }

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] std::string name(std::size_t index) const { return rows_[index].name.get(); }
  [[nodiscard]] std::optional<std::uint32_t> find(const std::string& name) const;
  [[nodiscard]] ApplicationState state(std::size_t index) const;
  [[nodiscard]] ApplicationFacts facts(std::size_t index) const;
  // The name stays as it was.
  void publish(std::size_t index, const ApplicationFacts& facts);

  // In the order in which the instance first needed them.
  [[nodiscard]] std::span<ApplicationCell> cells(std::size_t instance) const {
    return cells_.subspan(instance * size(), size());
  }
  // Calls `visit` with the application's index and the cell, for those that are taken.
  void for_each_cell(std::size_t instance, auto visit) const {
    for (ApplicationCell& cell : cells(instance)) {
      const std::uint64_t index = cell.application.get() - 1;
      if (index >= size()) return;
      visit(index, cell);
    }
  }

 private:
  struct Row {
    Figure state;
    Figure generation;
    Figure deploys;
    Figure pool_size;
    Figure max_requests;
    Figure has_error;
    Figure php_fails;
    SharedText<kApplicationNameBytesMax> name;
    SharedText<320> root;
    SharedText<32> user;
    SharedText<32> php_version;
    SharedText<8> mode;
    SharedText<16> pool_mode;
  };

  // Apart from the rows, so that only one that is written costs memory.
  using ErrorText = SharedText<4088>;

  static std::size_t bytes_for(std::size_t applications, std::size_t instances);
  ApplicationBoard(SharedMemory memory, std::size_t applications, std::size_t instances);

  SharedMemory memory_;
  std::span<ErrorText> errors_;
  std::span<ApplicationCell> cells_;
  std::span<Row> rows_;
  mutable std::unordered_map<std::string, std::uint32_t> indexes_;  // Filled by the first find().
};

}  // namespace velocity
