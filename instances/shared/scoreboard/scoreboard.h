// Shared memory in which each instance publishes its figures, for any instance and the supervisor
// to read. Every figure has one writer. Workers never map it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/settings/settings.h"
#include "core/system/shared_memory.h"
#include "instances/shared/scoreboard/applications.h"
#include "instances/shared/scoreboard/counters.h"
#include "instances/shared/scoreboard/push_layout.h"

namespace velocity {

struct AccessTable;
class BackgroundBoard;
class ClusterBoard;
class PurgeBoard;
class PushBoard;
class RateTable;
struct ServerRow;

struct Gauges {
  Figure connections;
  Figure busy_workers;
  Figure idle_workers;
  Figure starting_workers;
  Figure draining_workers;     // Of releases that a deploy has replaced.
  Figure no_workers_since_ns;  // On Clock; 0 while each pool has one that is busy or idle.
  Figure pool_size;
  Figure pending_requests;
  Figure cache_pages;
  Figure cache_bytes;
  Figure upstream_connections;
  Figure slots_used;  // No slot from this one on has ever been filled.
};

// A candidate is on trial, and a deploy has replaced one that drains.
enum class ReleaseStage : std::uint8_t { kCandidate, kServing, kDraining };

struct WorkerSlot {
  Figure pid;          // 0 in a free slot.
  Figure in_service;   // 0 while it starts, and once it has been sent away.
  Figure is_recycled;  // It serves on until its successor is ready.
  Figure requests;
  Figure busy_since_ns;  // On Clock; 0 when idle.
  Figure application;    // Its index.
  Figure stage;          // A ReleaseStage.
  SharedText<216> uri;   // Counts only while it is busy.

  void show(ReleaseStage now) { stage.set(static_cast<std::uint64_t>(now)); }
  [[nodiscard]] bool is_at(ReleaseStage wanted) const {
    return stage.get() == static_cast<std::uint64_t>(wanted);
  }
};

struct WorkerAddress {
  unsigned instance;
  pid_t pid;
  std::uint64_t index;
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
  Figure by_probe;  // 0 when the figures come from /proc and sock_diag.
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
    // Those of the first section count.
    Observations observations;
    Figure has_ended;
  };

  struct History;  // What all scoreboards of a server share.
  struct Lease;    // What one of them holds, until its last copy has gone.

 public:
  class Writer {
   public:
    [[nodiscard]] Counters& counters() const { return counters_; }
    [[nodiscard]] Gauges& gauges() const { return section_.gauges; }
    [[nodiscard]] RateTable& rates() const { return rates_; }  // Shared with all instances.
    [[nodiscard]] bool has_free_slot() const {
      return !free_slots_.empty() || gauges().slots_used.get() < kSlots;
    }
    WorkerSlot& claim_slot(std::uint32_t application = 0);
    void free_slot(WorkerSlot& slot);
    void note_replacement(ReplacementReason reason, pid_t pid, std::uint64_t requests,
                          std::string_view detail, std::uint32_t application = 0);

    void count_request(const RequestRecord& record, Time now);
    ApplicationCell& application(std::uint32_t index) {
      return cells_[index] != nullptr ? *cells_[index] : claim_cell(index);
    }
    [[nodiscard]] const PurgeBoard& purges() const { return purges_; }

   private:
    friend class Scoreboard;
    Writer(Counters& counters, RateTable& rates, Section& section,
           const ApplicationBoard& applications, const PurgeBoard& purges, unsigned instance);

    ApplicationCell& claim_cell(std::uint32_t application);

    Counters& counters_;
    RateTable& rates_;
    Section& section_;
    const ApplicationBoard& applications_;
    const PurgeBoard& purges_;
    unsigned instance_;
    std::vector<ApplicationCell*> cells_;  // For each application; null until it is needed.
    std::size_t cells_taken_ = 0;
    std::vector<WorkerSlot*> free_slots_;
  };

  // `predecessor` is that of the instances now serving, if any. Any number of earlier ones may
  // still be in use, as long as all together have at most twice kInstancesMax instances.
  static Result<Scoreboard> create(unsigned instances, const Scoreboard* predecessor,
                                   const std::vector<std::string>& applications = {"default"},
                                   const std::vector<bool>& have_push = {});

  // One that is shared with no other process.
  static Result<Scoreboard> create_private();

  // What an instance needs besides the descriptors.
  struct Layout {
    struct Size {
      std::size_t instances;
      std::size_t applications;
    };

    std::vector<std::size_t> rows;  // Of counters, one for each instance.
    Size size;
    std::vector<Size> earlier;                       // For each scoreboard that still drains.
    std::map<std::string, ApplicationCounts> ended;  // What those before them have counted.
    std::vector<std::size_t> purge_blocks;
    std::vector<std::size_t> purge_tables;
    PushLayout push;
  };
  // These pass it to an instance, as for SharedMemory. There it must live until the process exits.
  Layout share(std::vector<int>& descriptors) const;
  static Result<Scoreboard> receive(const Layout& layout, std::deque<Fd>& descriptors);

  // For a new instance. It clears what a dead one left in the section.
  Writer open_section(unsigned instance);

  [[nodiscard]] unsigned instances() const { return static_cast<unsigned>(sections_.size()); }
  // Those of earlier instances that still finish their requests.
  [[nodiscard]] std::vector<Scoreboard> draining() const;
  // The rows of all instances so far. Reading the others would give them memory.
  [[nodiscard]] std::vector<std::reference_wrapper<const Counters>> counters() const;
  [[nodiscard]] const Gauges& gauges(unsigned instance) const { return section(instance).gauges; }
  [[nodiscard]] std::span<const WorkerSlot> slots(unsigned instance) const;
  // Only the supervisor writes these two.
  [[nodiscard]] std::span<WorkerMemory> memory(unsigned instance) const {
    return section(instance).memory;
  }
  [[nodiscard]] Observations& observations() const { return section(0).observations; }
  [[nodiscard]] ApplicationBoard& applications() const;
  [[nodiscard]] const PurgeBoard& purges() const;
  [[nodiscard]] const PushBoard& push() const;
  // For each application. The counts include what earlier instances have counted under its name.
  [[nodiscard]] std::vector<ApplicationFigures> application_figures() const;
  // These outlive it.
  [[nodiscard]] BackgroundBoard& background() const;
  [[nodiscard]] const ClusterBoard& cluster() const;
  [[nodiscard]] ServerRow& server() const;
  [[nodiscard]] AccessTable& access() const;

  // A worker's number over all instances. It is its own for life, and then passes to another.
  [[nodiscard]] std::uint64_t worker_index(unsigned instance, std::size_t slot) const {
    return slot * instances() + instance;
  }
  // Among those in service for a release that serves.
  [[nodiscard]] std::optional<WorkerAddress> find_worker(std::uint64_t index) const;
  [[nodiscard]] std::optional<WorkerAddress> find_process(pid_t pid) const;

 private:
  explicit Scoreboard(std::shared_ptr<Lease> lease);

  [[nodiscard]] Section& section(unsigned instance) const { return sections_[instance]; }

  std::shared_ptr<Lease> lease_;
  std::span<Section> sections_;
};

}  // namespace velocity
