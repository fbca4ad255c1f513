#include "instances/scoreboard/scoreboard.h"

#include <cassert>

namespace velocity {
namespace {

constexpr std::size_t kCounterRows = 2 * std::size_t{kInstancesMax};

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
    return Scoreboard{predecessor->counters_, 1 - predecessor->bank_, std::move(*sections)};
  }
  auto counters = map_zeroed(kCounterRows * sizeof(Counters));
  if (!counters) return fail(counters.error());
  return Scoreboard{std::make_shared<SharedMapping>(std::move(*counters)), 0, std::move(*sections)};
}

Scoreboard::Writer Scoreboard::open_section(unsigned instance) {
  Section& own = section(instance);
  std::destroy_at(&own.gauges);
  std::construct_at(&own.gauges);
  return {reinterpret_cast<Counters*>(counters_->data())[bank_ * kInstancesMax + instance], own};
}

std::span<const Counters> Scoreboard::counters() const {
  return {reinterpret_cast<const Counters*>(counters_->data()), kCounterRows};
}

// The supervisor trusts no length that an instance wrote.
std::span<const WorkerSlot> Scoreboard::slots(unsigned instance) const {
  const Section& read = section(instance);
  return std::span{read.slots}.first(std::min<std::size_t>(read.gauges.slots_used.get(), kSlots));
}

WorkerSlot& Scoreboard::Writer::claim_slot() {
  if (free_slots_.empty()) {
    assert(gauges().slots_used.get() < kSlots);
    free_slots_.push_back(&section_.slots[gauges().slots_used.get()]);
    gauges().slots_used.add();
  }
  WorkerSlot& slot = *free_slots_.back();
  free_slots_.pop_back();
  slot.requests.set(0);
  slot.busy_since_ns.set(0);
  return slot;
}

void Scoreboard::Writer::free_slot(WorkerSlot& slot) {
  slot.pid.set(0);
  free_slots_.push_back(&slot);
}

}  // namespace velocity
