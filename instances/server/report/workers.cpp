#include "instances/server/report/workers.h"

#include <fmt/core.h>

#include <iterator>

#include "instances/server/report/totals.h"
#include "instances/shared/report/json_text.h"

namespace velocity {
namespace {

std::int64_t milliseconds_since(std::uint64_t clock_ns, Time now) {
  return std::chrono::floor<std::chrono::milliseconds>(time_since(clock_ns, now)).count();
}

void append_activity(std::string& out, const WorkerSlot& slot, std::uint64_t busy_since, Time now) {
  if (busy_since == 0) {
    out += R"("busy":false,"uri":"","elapsedMs":0,)";
    return;
  }
  fmt::format_to(std::back_inserter(out), R"("busy":true,"uri":{},"elapsedMs":{},)",
                 json_string(slot.uri.get()), milliseconds_since(busy_since, now));
}

void append_memory(std::string& out, const WorkerMemory& memory, std::uint64_t pid, Time now) {
  if (memory.pid.get() != pid || memory.measured_at_ns.get() == 0) {
    out += R"("pssKb":null,"privateKb":null,"pageTablesKb":null,"pssAgeMs":null)";
    return;
  }
  fmt::format_to(std::back_inserter(out),
                 R"("pssKb":{},"privateKb":{},"pageTablesKb":{},"pssAgeMs":{})",
                 memory.pss_kb.get(), memory.private_kb.get(), memory.page_tables_kb.get(),
                 milliseconds_since(memory.measured_at_ns.get(), now));
}

std::string_view state_of(const WorkerSlot& slot, bool is_busy) {
  if (slot.is_recycled.get() != 0) return "recycling";
  return is_busy ? "busy" : "idle";
}

struct WorkerList {
  void add(const Scoreboard& scoreboard, unsigned instance, const WorkerSlot& slot,
           std::size_t place, Time now) {
    const std::uint64_t pid = slot.pid.get();
    const std::uint64_t application = slot.application.get();
    if (pid == 0 || application >= scoreboard.applications().size()) return;
    const std::uint64_t busy_since = slot.busy_since_ns.get();
    if (busy_since != 0) ++busy;
    if (total++ > 0) text += ',';
    fmt::format_to(
        std::back_inserter(text),
        R"({{"index":{},"instance":{},"application":{},"pid":{},"state":"{}","requests":{},)",
        drains ? "null" : std::to_string(scoreboard.worker_index(instance, place)), instance,
        json_string(scoreboard.applications().name(application)), pid,
        drains ? "draining" : state_of(slot, busy_since != 0), slot.requests.get());
    append_activity(text, slot, busy_since, now);
    append_memory(text, scoreboard.memory(instance)[place], pid, now);
    text += '}';
  }

  bool drains = false;
  std::string text;
  std::size_t total = 0;
  std::size_t busy = 0;
};

// Those of a candidate on trial go in neither list.
void list_workers(const Scoreboard& scoreboard, WorkerList& serving, WorkerList& draining,
                  Time now) {
  for (unsigned instance = 0; instance < scoreboard.instances(); ++instance) {
    const std::span<const WorkerSlot> slots = scoreboard.slots(instance);
    for (std::size_t place = 0; place < slots.size(); ++place) {
      const WorkerSlot& slot = slots[place];
      if (slot.in_service.get() == 0 || slot.is_at(ReleaseStage::kCandidate)) continue;
      (slot.is_at(ReleaseStage::kServing) ? serving : draining)
          .add(scoreboard, instance, slot, place, now);
    }
  }
}

}  // namespace

std::string format_workers(const Scoreboard& scoreboard) {
  const Time now = Clock::now();
  WorkerList serving;
  WorkerList draining{.drains = true};
  list_workers(scoreboard, serving, draining, now);
  for (const Scoreboard& old : scoreboard.draining()) list_workers(old, draining, draining, now);
  const ApplicationFacts first = scoreboard.applications().facts(0);
  return fmt::format(R"({{"mode":"{}","total":{},"busy":{},"idle":{},"pending":{},)"
                     R"("maxRequests":{},"workers":[{}],"draining":[{}]}})",
                     first.pool_mode, serving.total, serving.busy, serving.total - serving.busy,
                     sum_with_draining(scoreboard, &Gauges::pending_requests), first.max_requests,
                     serving.text, draining.text);
}

}  // namespace velocity
