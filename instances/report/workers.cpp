#include "instances/report/workers.h"

#include <fmt/core.h>

#include <iterator>
#include <nlohmann/json.hpp>

#include "instances/report/totals.h"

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

}  // namespace

// Written as text, because a tree of 10,000 objects would hold up the instance's loop.
std::string format_workers(const Scoreboard& scoreboard, const InstanceConfig& config) {
  const Time now = Clock::now();
  std::string list;
  std::size_t total = 0;
  std::size_t busy = 0;
  for (unsigned instance = 0; instance < scoreboard.instances(); ++instance) {
    const std::span<const WorkerSlot> slots = scoreboard.slots(instance);
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const std::uint64_t pid = slots[i].pid.get();
      if (pid == 0 || slots[i].in_service.get() == 0) continue;
      const std::uint64_t busy_since = slots[i].busy_since_ns.get();
      if (busy_since != 0) ++busy;
      if (total++ > 0) list += ',';
      fmt::format_to(std::back_inserter(list),
                     R"({{"index":{},"instance":{},"pid":{},"requests":{},)",
                     scoreboard.worker_index(instance, i), instance, pid, slots[i].requests.get());
      append_activity(list, slots[i], busy_since, now);
      append_memory(list, scoreboard.memory(instance)[i], pid, now);
      list += '}';
    }
  }
  return fmt::format(
      R"({{"mode":"{}","total":{},"busy":{},"idle":{},"pending":{},"maxRequests":{},"workers":[{}]}})",
      pool_mode(config.settings), total, busy, total - busy,
      sum_of(scoreboard, &Gauges::pending_requests), config.settings.max_requests, list);
}

}  // namespace velocity
