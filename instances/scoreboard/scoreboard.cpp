#include "instances/scoreboard/scoreboard.h"

#include <cassert>

#include "instances/scoreboard/background.h"

namespace velocity {
namespace {

Result<SharedMapping> map_zeroed(std::size_t bytes) {
  return make_sealed_memory("velocity-scoreboard", bytes).and_then([&](const Fd& memory) {
    return SharedMapping::map(memory.borrow(), bytes);
  });
}

}  // namespace

Result<Scoreboard> Scoreboard::create(unsigned instances, const Scoreboard* predecessor) {
  auto sections = map_zeroed(instances * sizeof(Section));
  if (!sections) return fail(sections.error());
  if (predecessor != nullptr) {
    return Scoreboard{predecessor->history_, predecessor->background_, 1 - predecessor->bank_,
                      std::move(*sections)};
  }
  auto history = map_zeroed(sizeof(History));
  if (!history) return fail(history.error());
  auto background = BackgroundBoard::create();
  if (!background) return fail(background.error());
  return Scoreboard{std::make_shared<SharedMapping>(std::move(*history)), *background, 0,
                    std::move(*sections)};
}

Scoreboard::Writer Scoreboard::open_section(unsigned instance) {
  Section& own = section(instance);
  std::destroy_at(&own.gauges);
  std::construct_at(&own.gauges);
  return {history().banks[bank_][instance], own, instance};
}

std::vector<std::reference_wrapper<const Counters>> Scoreboard::counters() const {
  const History& read = history();
  std::vector<std::reference_wrapper<const Counters>> rows;
  for (std::size_t bank = 0; bank < read.banks.size(); ++bank) {
    const std::size_t used = std::min<std::size_t>(read.rows_used[bank].get(), kInstancesMax);
    rows.insert(rows.end(), read.banks[bank].begin(), read.banks[bank].begin() + used);
  }
  return rows;
}

// The supervisor trusts no length that an instance wrote.
std::span<const WorkerSlot> Scoreboard::slots(unsigned instance) const {
  const Section& read = section(instance);
  return std::span{read.slots}.first(std::min<std::size_t>(read.gauges.slots_used.get(), kSlots));
}

std::optional<WorkerAddress> Scoreboard::find_worker(std::uint64_t index) const {
  const auto instance = static_cast<unsigned>(index % instances());
  const std::span<const WorkerSlot> own = slots(instance);
  if (index / instances() >= own.size()) return std::nullopt;
  const WorkerSlot& slot = own[index / instances()];
  const auto pid = static_cast<pid_t>(slot.pid.get());
  if (pid <= 0 || slot.in_service.get() == 0) return std::nullopt;
  return WorkerAddress{instance, pid};
}

WorkerSlot& Scoreboard::Writer::claim_slot() {
  if (free_slots_.empty()) {
    assert(gauges().slots_used.get() < kSlots);
    free_slots_.push_back(&section_.slots[gauges().slots_used.get()]);
    gauges().slots_used.add();
  }
  WorkerSlot& slot = *free_slots_.back();
  free_slots_.pop_back();
  slot.pid.set(0);
  slot.in_service.set(0);
  slot.requests.set(0);
  slot.busy_since_ns.set(0);
  return slot;
}

void Scoreboard::Writer::free_slot(WorkerSlot& slot) {
  slot.pid.set(0);
  free_slots_.push_back(&slot);
}

void Scoreboard::Writer::note_replacement(ReplacementReason reason, pid_t pid,
                                          std::uint64_t requests, std::string_view detail) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  Replacement& entry = counters_.count_replacement(reason);
  entry.pid.set(pid);
  entry.instance.set(instance_);
  entry.requests.set(requests);
  entry.detail.set(detail);
  entry.unix_ms.set(std::chrono::floor<std::chrono::milliseconds>(now).count());
}

}  // namespace velocity
