#include "instances/server/report/workers.h"

#include <fmt/core.h>

#include <iterator>
#include <nlohmann/json.hpp>

#include "instances/server/report/totals.h"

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
  const nlohmann::json uri = slot.uri.get();
  fmt::format_to(std::back_inserter(out), R"("busy":true,"uri":{},"elapsedMs":{},)",
                 uri.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
                 milliseconds_since(busy_since, now));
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

// Written as text, because a tree of 10,000 objects would hold up the instance's loop.
struct WorkerList {
  void add(const Scoreboard& scoreboard, Time now) {
    for (unsigned instance = 0; instance < scoreboard.instances(); ++instance) {
      const std::span<const WorkerSlot> slots = scoreboard.slots(instance);
      for (std::size_t i = 0; i < slots.size(); ++i) {
        const std::uint64_t pid = slots[i].pid.get();
        if (pid == 0 || slots[i].in_service.get() == 0) continue;
        const std::uint64_t busy_since = slots[i].busy_since_ns.get();
        if (busy_since != 0) ++busy;
        if (total++ > 0) text += ',';
        fmt::format_to(std::back_inserter(text),
                       R"({{"index":{},"instance":{},"pid":{},"state":"{}","requests":{},)",
                       drains ? "null" : std::to_string(scoreboard.worker_index(instance, i)),
                       instance, pid, drains ? "draining" : state_of(slots[i], busy_since != 0),
                       slots[i].requests.get());
        append_activity(text, slots[i], busy_since, now);
        append_memory(text, scoreboard.memory(instance)[i], pid, now);
        text += '}';
      }
    }
  }

  bool drains = false;
  std::string text;
  std::size_t total = 0;
  std::size_t busy = 0;
};

}  // namespace

std::string format_workers(const Scoreboard& scoreboard) {
  const Time now = Clock::now();
  WorkerList serving;
  serving.add(scoreboard, now);
  WorkerList draining{.drains = true};
  for (const Scoreboard& old : scoreboard.draining()) draining.add(old, now);
  return fmt::format(R"({{"mode":"{}","total":{},"busy":{},"idle":{},"pending":{},)"
                     R"("maxRequests":{},"workers":[{}],"draining":[{}]}})",
                     scoreboard.server().pool_mode.get(), serving.total, serving.busy,
                     serving.total - serving.busy,
                     sum_with_draining(scoreboard, &Gauges::pending_requests),
                     scoreboard.server().max_requests.get(), serving.text, draining.text);
}

}  // namespace velocity
