// Shared memory in which each instance publishes its figures, for any instance and the supervisor
// to read. Every word has one writer. Workers never map it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/settings/settings.h"
#include "core/system/shared_memory.h"

namespace velocity {

// With a single writer, plain loads and stores do: no locked instruction is needed.
class Figure {
 public:
  [[nodiscard]] std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }
  void set(std::uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  void add(std::uint64_t amount = 1) { set(get() + amount); }

 private:
  std::atomic<std::uint64_t> value_;
};

// These only grow: an instance continues the row of the one before it.
struct alignas(64) Counters {
  Figure connections;
  Figure workers_started;
  std::array<Figure, 5> responses;  // 1xx to 5xx.
  // Each finished handshake counts once, by who encrypts the connection.
  Figure tls_userspace;
  Figure tls_kernel_send;
  Figure tls_kernel_both;
  Figure tls_handshake_failures;

  void count_response(int status) { responses[std::clamp(status / 100, 1, 5) - 1].add(); }
};

struct Gauges {
  Figure connections;
  Figure busy_workers;
  Figure idle_workers;
  Figure pending_requests;
  Figure slots_used;  // No slot from this one on has ever been filled.
};

struct WorkerSlot {
  Figure pid;  // 0 in a free slot.
  Figure requests;
  Figure busy_since_ns;  // On Clock; 0 when idle.
};

// What the supervisor measured of the worker in the slot of the same index.
struct WorkerMemory {
  Figure pid;  // The rest counts only while this is the slot's.
  Figure pss_kb;
  Figure private_kb;
  Figure page_tables_kb;
  Figure measured_at_ns;  // On Clock.
};

// What the supervisor knows of the whole server.
struct Observations {
  Figure by_probe;    // 0 when the figures come from /proc and sock_diag.
  Figure generation;  // Counts from 1, across reloads.
  Figure reloads;
  Figure started_at_ns;  // On Clock.
  Figure close_wait;
  Figure close_wait_total;
  Figure close_wait_oldest_ms;
  Figure workers_pss_kb;
  Figure workers_private_kb;
  Figure workers_page_tables_kb;
  Figure server_pss_kb;  // Of the supervisor, the instances and the zygotes.
};

// The figures of one set of instances. Its counters outlive it.
class Scoreboard {
  // Each worker can have its successor forked already.
  static constexpr std::size_t kSlots = 2 * std::size_t{kWorkersMax};

  // Only the pages that are written cost memory.
  struct Section {
    Gauges gauges;
    std::array<WorkerSlot, kSlots> slots;
    std::array<WorkerMemory, kSlots> memory;
    Observations observations;  // Those of the first section count.
  };

 public:
  class Writer {
   public:
    [[nodiscard]] Counters& counters() const { return counters_; }
    [[nodiscard]] Gauges& gauges() const { return section_.gauges; }
    WorkerSlot& claim_slot();
    void free_slot(WorkerSlot& slot);

   private:
    friend class Scoreboard;
    Writer(Counters& counters, Section& section) : counters_{counters}, section_{section} {}

    Counters& counters_;
    Section& section_;
    std::vector<WorkerSlot*> free_slots_;
  };

  // `predecessor` is that of the instances now serving, if any.
  static Result<Scoreboard> create(unsigned instances, const Scoreboard* predecessor);

  // For a new instance. It clears what a dead one left in the section.
  Writer open_section(unsigned instance);

  [[nodiscard]] std::span<const Counters> counters() const;
  [[nodiscard]] const Gauges& gauges(unsigned instance) const { return section(instance).gauges; }
  [[nodiscard]] std::span<const WorkerSlot> slots(unsigned instance) const;
  // Only the supervisor writes these two.
  [[nodiscard]] std::span<WorkerMemory> memory(unsigned instance) const {
    return section(instance).memory;
  }
  [[nodiscard]] Observations& observations() const { return section(0).observations; }

 private:
  Scoreboard(std::shared_ptr<SharedMapping> counters, unsigned bank, SharedMapping sections)
      : counters_{std::move(counters)}, bank_{bank}, sections_{std::move(sections)} {}

  [[nodiscard]] Section& section(unsigned instance) const {
    return reinterpret_cast<Section*>(sections_.data())[instance];
  }

  // Two banks of rows, because two sets of instances run during a reload.
  std::shared_ptr<SharedMapping> counters_;
  unsigned bank_;
  SharedMapping sections_;
};

}  // namespace velocity
