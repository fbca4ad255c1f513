#include "instances/supervisor/sizing/fit.h"

#include <algorithm>
#include <climits>

#include "core/pool/pool_policy.h"
#include "core/settings/application.h"
#include "instances/shared/config/access_log_table.h"
#include "instances/shared/config/descriptor_limits.h"

namespace velocity {
namespace {

constexpr std::uint64_t kOwnDescriptors = 32;  // Listeners, channels, the loop, directories.
constexpr std::uint64_t kHandOffDescriptors = 3;
constexpr std::uint64_t kConnectionsMin = 16;
// Enough for the default maxPending, with a body for each request.
constexpr std::uint64_t kWaitingDescriptorsMax = 8192;
constexpr std::uint64_t kOwnMappings = 1024;  // Libraries and the heap.

// Without a shared zygote, each worker has a parent of its own, and a channel to it.
std::uint64_t processes_a_worker(const PoolNeeds& needs) { return needs.zygote ? 1 : 2; }

std::uint64_t pool_descriptors(const PoolNeeds& needs, const TransportSettings& settings) {
  const std::uint64_t for_admin = settings.admin_listen.empty() ? 0 : kAdminConnectionsMax;
  const std::uint64_t for_listeners = 2 * settings.listen.size();
  return kOwnDescriptors + for_listeners + for_admin + needs.workers * processes_a_worker(needs) +
         kHandOffDescriptors * std::min(needs.workers, PoolPolicy::kStartingMax);
}

std::uint64_t file_descriptors(const PoolNeeds& needs) {
  return kCachedFileDescriptorsMax + (needs.isolates ? 2 * kOpenSleepersMax : 0) +
         std::min(needs.access_logs, kOpenAccessLogsMax) +
         (needs.proxies ? kIdleUpstreamConnectionsMax : 0);
}

// A connection has its socket, and may have a spooled body or a file that is being sent. HTTP/2
// streams share one more body for each connection, and proxied requests one socket.
std::uint64_t connection_descriptors(const PoolNeeds& needs, const ConnectionSettings& settings) {
  return (2 + (settings.http2 ? 1 : 0) + (needs.proxies ? 1 : 0)) *
         std::max<std::uint64_t>(settings.max_connections, kConnectionsMin);
}

std::string shortage(const SystemLimit& limit, std::uint64_t needed) {
  return fmt::format("{} is {}{}; raise it with {}", limit.name, limit.most,
                     limit.in_use > 0 ? fmt::format(", with {} in use", limit.in_use) : "",
                     fmt::format(fmt::runtime(limit.remedy), limit.in_use + needed));
}

bool has_room(const SystemLimit& limit, std::uint64_t needed) {
  return limit.in_use + needed <= limit.most;
}

// They get what a full load leaves, apart from a share for requests that wait. Where that is
// little, they may take half of the sockets from the connections.
unsigned fit_subscribers(const ConnectionSettings& settings, std::uint64_t sockets,
                         std::uint64_t spare) {
  const std::uint64_t room =
      std::max(sockets / 2, spare - std::min(spare / 4, kWaitingDescriptorsMax));
  return static_cast<unsigned>(
      std::min<std::uint64_t>(room, limit_or_all(settings.max_subscribers)));
}

Result<> fit_descriptors(const PoolNeeds& needs, const TransportSettings& settings,
                         const SystemLimit& limit, Fit& fit) {
  const std::uint64_t pool = pool_descriptors(needs, settings);
  const std::uint64_t in_supervisor =
      kOwnDescriptors + std::uint64_t{needs.instances} * (needs.zygote ? 2 : 2 + needs.workers);
  const std::uint64_t least = std::max(pool + kConnectionsMin, in_supervisor);
  const std::uint64_t full = std::max(
      pool + file_descriptors(needs) + connection_descriptors(needs, settings), in_supervisor);
  if (!has_room(limit, least)) {
    return fail("{} workers need at least {} descriptors, but {}, or lower --workers",
                needs.workers, least, shortage(limit, full));
  }

  // Clients must not take the descriptors that replacing a worker needs, nor those of a deploy if
  // they are few.
  const std::uint64_t second_pool = needs.workers * processes_a_worker(needs);
  fit.has_room_for_deploy =
      has_room(limit, full + second_pool) || second_pool <= (limit.most - least) / 8;
  const std::uint64_t for_deploy = fit.has_room_for_deploy ? second_pool : 0;
  const std::uint64_t left = limit.most - pool - for_deploy;
  const std::uint64_t sockets = left - std::min(file_descriptors(needs), left / 2);
  const std::uint64_t spare = limit.most - std::min(limit.most, full + for_deploy);
  fit.max_subscribers = fit_subscribers(settings, sockets, spare);
  fit.client_descriptors = static_cast<unsigned>(std::min<std::uint64_t>(sockets, UINT_MAX));
  // Beyond maxConnections there are only requests that wait, each with a socket and perhaps a body.
  const std::uint64_t room =
      has_room(limit, full + for_deploy)
          ? settings.max_connections + spare / 2
          : std::min<std::uint64_t>(sockets, limit_or_all(settings.max_connections));
  fit.sockets_max = static_cast<unsigned>(std::min<std::uint64_t>(room, UINT_MAX));
  if (has_room(limit, full)) return {};

  std::string warning =
      fmt::format("{} workers and their connections may need {} descriptors, but {}", needs.workers,
                  full, shortage(limit, full));
  if (sockets < settings.max_connections) {
    fit.max_connections = static_cast<unsigned>(sockets);
    warning += fmt::format(". Until then Q.webserver.maxConnections is {}", sockets);
  }
  fit.warnings.push_back(std::move(warning));
  return {};
}

Result<> fit_mappings(const PoolNeeds& needs, const SystemLimit& limit, Fit& fit) {
  const std::uint64_t needed = kOwnMappings + needs.workers;
  fit.has_room_for_deploy &=
      has_room(limit, needed + needs.workers) && needs.workers <= kWorkersMax / 2;
  if (has_room(limit, needed)) return {};
  return fail("{} workers need {} memory mappings, but {}, or lower --workers", needs.workers,
              needed, shortage(limit, needed));
}

}  // namespace

std::uint64_t PoolNeeds::processes() const {
  return instances * (1 + workers * processes_a_worker(*this));
}

Result<Fit> fit_instance(const PoolNeeds& needs, const TransportSettings& settings,
                         const Machine& machine) {
  Fit fit{.max_connections = settings.max_connections};
  return fit_descriptors(needs, settings, machine.descriptors, fit)
      .and_then([&] { return fit_mappings(needs, machine.mappings, fit); })
      .map([&] { return std::move(fit); });
}

Result<std::vector<std::string>> fit_processes(const PoolNeeds& needs, const Machine& machine) {
  const std::uint64_t needed = needs.processes();
  // The advice leaves room for a reload, during which the old pool and the new one both run.
  const std::uint64_t with_reload = 2 * needed + 1;
  std::vector<std::string> warnings;
  for (const SystemLimit& limit : machine.processes) {
    if (!has_room(limit, needed)) {
      return fail("the pool needs {} processes, but {}, or lower --workers", needed,
                  shortage(limit, with_reload));
    }
    if (!has_room(limit, with_reload)) {
      warnings.push_back(fmt::format("a reload may need {} processes, but {}", with_reload,
                                     shortage(limit, with_reload)));
    }
  }
  return warnings;
}

}  // namespace velocity
