#include "instances/supervisor/sizing/sizing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/log.h"
#include "core/pool/pool_size.h"
#include "instances/supervisor/sizing/fit.h"
#include "instances/supervisor/sizing/terminal.h"

namespace velocity {
namespace {

const std::vector<unsigned>& chosen_cpus(const InstanceSettings& settings, const Machine& machine) {
  return settings.pin.cpus.empty() ? machine.cpus : settings.pin.cpus;
}

unsigned usable_cores(const InstanceSettings& settings, const Machine& machine) {
  const std::uint64_t cpus = chosen_cpus(settings, machine).size();
  return static_cast<unsigned>(
      std::clamp<std::uint64_t>(machine.quota_cores.value_or(cpus), 1, cpus));
}

Result<> check_pinned_cpus(const ServerSettings& settings, const Machine& machine) {
  for (const unsigned cpu : settings.pin.cpus) {
    if (std::ranges::binary_search(machine.cpus, cpu)) continue;
    return fail("{}: CPU {} is not among those that the server may use: {}",
                settings.origin_of("Q.webserver.pin").place, cpu, fmt::join(machine.cpus, ","));
  }
  return {};
}

Placement placement_on(const std::vector<unsigned>& group) {
  Placement placement;
  CPU_SET(group.front(), &placement.instance);
  for (const unsigned cpu : group) CPU_SET(cpu, &placement.workers);
  return placement;
}

Result<> confirm_memory(const PoolNeeds& needs, const PoolMemory& memory, bool may_ask) {
  const std::uint64_t workers = std::uint64_t{needs.instances} * needs.workers;
  if (workers <= memory.workers_that_fit()) return {};
  const std::string concern = fmt::format(
      "{} workers look too many for memory: at {} MB each, {} fit in the {} MB that the pool may "
      "take of {} MB",
      workers, memory.worker_bytes() / kMiB, memory.workers_that_fit(), memory.pool_bytes() / kMiB,
      memory.total_bytes / kMiB);
  if (!may_ask || !operator_is_present()) {
    log::warning("{}", concern);
  } else if (!operator_agrees(concern + ". Start them anyway?")) {
    return fail("not started; lower --workers, or add </dev/null to start without the question");
  }
  return {};
}

}  // namespace

Result<InstanceLayout> place_instances(const ServerSettings& settings, const Machine& machine) {
  if (auto allowed = check_pinned_cpus(settings, machine); !allowed) return fail(allowed.error());
  const unsigned cores = usable_cores(settings, machine);
  const unsigned instances =
      settings.instances != 0 ? settings.instances : std::min(cores, kInstancesMax);

  InstanceLayout layout{{machine.memory_bytes, cores, instances}};
  if (settings.pin.enabled) {
    for (const auto& group : split_cpus(chosen_cpus(settings, machine), instances)) {
      layout.placements.push_back(placement_on(group));
    }
  }
  return layout;
}

unsigned largest_size(const PoolSettings& settings, const Resources& resources) {
  if (settings.workers != 0) return settings.workers;
  return automatic_size({resources.memory_bytes}, resources.cores, resources.instances).workers;
}

Result<> check_pool_alone(const PoolNeeds& needs, Machine machine) {
  for (SystemLimit& limit : machine.processes) limit.in_use = 0;
  return fit_processes(needs, machine).map([](const auto& /*warnings*/) {});
}

Result<> check_pool(const PoolNeeds& needs, const Machine& machine, std::uint64_t zygote_bytes,
                    bool may_ask) {
  const auto warnings = fit_processes(needs, machine);
  if (!warnings) return fail(warnings.error());
  for (const std::string& warning : *warnings) log::warning("{}", warning);
  return confirm_memory(needs, {machine.memory_bytes, zygote_bytes}, may_ask);
}

Result<> check_resize(const PoolNeeds& running, unsigned workers, const TransportSettings& settings,
                      Machine machine, std::uint64_t zygote_bytes) {
  if (workers < 1 || workers > kWorkersMax) return fail("a pool has 1 to {} workers", kWorkersMax);
  if (workers <= running.workers) return {};

  for (SystemLimit& limit : machine.processes)
    limit.in_use -= std::min(limit.in_use, running.processes());
  PoolNeeds resized = running;
  resized.workers = workers;
  const Result<Fit> fit = fit_instance(resized, settings, machine);
  if (!fit) return fail(fit.error());
  // A start would lower maxConnections instead, but those connections may be open by now.
  if (fit->max_connections < settings.max_connections) {
    return fail("{} workers leave descriptors for only {} of {} connections, since {} is {}",
                workers, fit->max_connections, settings.max_connections, machine.descriptors.name,
                machine.descriptors.most);
  }
  for (const std::string& warning : fit->warnings) log::warning("{}", warning);
  return check_pool(resized, machine, zygote_bytes, /*may_ask=*/false);
}

}  // namespace velocity
