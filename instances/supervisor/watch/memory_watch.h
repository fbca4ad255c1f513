// Keeps a reading of each process's memory. A reading walks page tables, so they go to the workers
// that have changed first, within a budget of CPU time, and in slices between turns of the loop.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "bpf/probe.h"
#include "instances/supervisor/process/memory_files.h"
#include "uring/loop.h"

namespace velocity {

class MemoryWatch {
 public:
  struct Subject {
    pid_t pid = 0;
    bool is_worker = false;
    bool is_busy = false;
    std::uint64_t requests = 0;
  };

  struct Measured {
    MemoryReading reading;
    Time at;
  };

  // Without a probe, only a worker's requests tell that it has changed.
  MemoryWatch(uring::Loop& loop, bpf::Probe* probe, const MemoryFiles& files,
              std::function<void()> on_round_end);

  // Once a second, with every process there is.
  void begin_round(std::span<const Subject> subjects);
  // Null until it has been read.
  [[nodiscard]] const Measured* find(pid_t pid) const;

 private:
  struct Entry {
    Subject subject;
    std::optional<Measured> measured;
    Time tried_at{};
    Time changing_until{};
    std::uint64_t moved_kb = 0;  // Since it was last read.
    std::uint64_t round = 0;     // The last in which it was there.
  };

  // Entries in the order of reading, from the back.
  struct Queue {
    std::vector<Entry*> entries;
    Duration credit{};
  };

  void take_stock(std::span<const Subject> subjects);
  void fill_queues();
  void read_slice();
  bool read_next();
  void read(Entry& entry);

  uring::Loop& loop_;
  bpf::Probe* probe_;
  const MemoryFiles& files_;
  std::function<void()> on_round_end_;
  std::unordered_map<pid_t, Entry> entries_;
  Queue unread_;
  Queue changed_;
  Queue sweep_;
  std::uint64_t round_ = 0;
  std::size_t most_entries_ = 0;
  std::size_t free_readings_ = 0;
  uring::Timer slice_;
};

}  // namespace velocity
