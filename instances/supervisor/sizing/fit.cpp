#include "instances/supervisor/sizing/fit.h"

#include <algorithm>
#include <climits>

#include "core/pool/pool_policy.h"
#include "instances/shared/config/descriptor_limits.h"

namespace velocity {
namespace {

constexpr std::uint64_t kOwnDescriptors = 32;  // Listeners, channels, the loop, directories.
constexpr std::uint64_t kHandOffDescriptors = 3;
constexpr std::uint64_t kConnectionsMin = 16;
constexpr std::uint64_t kOwnMappings = 1024;  // Libraries and the heap.

// Without a shared zygote, each worker has a parent of its own, and a channel to it.
std::uint64_t processes_a_worker(const Settings& settings) { return settings.zygote ? 1 : 2; }

std::uint64_t pool_descriptors(const Settings& settings) {
  const std::uint64_t for_admin = settings.admin_listen.empty() ? 0 : kAdminConnectionsMax;
  return kOwnDescriptors + for_admin + settings.workers * processes_a_worker(settings) +
         kHandOffDescriptors * std::min(settings.workers, PoolPolicy::kStartingMax);
}

std::uint64_t file_cache_descriptors(const Settings& settings) {
  const auto has_site = [](const VirtualHost& host) { return host.site.has_value(); };
  return kCachedFileDescriptorsMax * (1 + std::ranges::count_if(settings.hosts, has_site));
}

// A connection has its socket, and may have a spooled body or a file that is being sent. HTTP/2
// streams share one more body for each connection.
std::uint64_t full_load_descriptors(const Settings& settings) {
  const std::uint64_t each = settings.http2 ? 3 : 2;
  return pool_descriptors(settings) + file_cache_descriptors(settings) +
         each * std::max<std::uint64_t>(settings.max_connections, kConnectionsMin);
}

std::string shortage(const SystemLimit& limit, std::uint64_t needed) {
  return fmt::format("{} is {}{}; raise it with {}", limit.name, limit.most,
                     limit.in_use > 0 ? fmt::format(", with {} in use", limit.in_use) : "",
                     fmt::format(fmt::runtime(limit.remedy), limit.in_use + needed));
}

bool has_room(const SystemLimit& limit, std::uint64_t needed) {
  return limit.in_use + needed <= limit.most;
}

Result<> fit_descriptors(const Settings& settings, const SystemLimit& limit, Fit& fit) {
  const std::uint64_t pool = pool_descriptors(settings);
  const std::uint64_t in_supervisor =
      kOwnDescriptors +
      std::uint64_t{settings.instances} * (settings.zygote ? 2 : 2 + settings.workers);
  const std::uint64_t least = std::max(pool + kConnectionsMin, in_supervisor);
  const std::uint64_t full = std::max(full_load_descriptors(settings), in_supervisor);
  if (!has_room(limit, least)) {
    return fail("{} workers need at least {} descriptors, but {}, or lower --workers",
                settings.workers, least, shortage(limit, full));
  }

  // Clients must not take the descriptors that replacing a worker needs.
  const std::uint64_t left = limit.most - pool;
  const std::uint64_t sockets = left - std::min(file_cache_descriptors(settings), left / 2);
  // Beyond maxConnections there are only requests that wait, each with a socket and perhaps a body.
  const std::uint64_t room =
      has_room(limit, full)
          ? settings.max_connections + (limit.most - full) / 2
          : std::min<std::uint64_t>(sockets, limit_or_all(settings.max_connections));
  fit.sockets_max = static_cast<unsigned>(std::min<std::uint64_t>(room, UINT_MAX));
  if (has_room(limit, full)) return {};

  std::string warning =
      fmt::format("{} workers and their connections may need {} descriptors, but {}",
                  settings.workers, full, shortage(limit, full));
  if (sockets < settings.max_connections) {
    fit.max_connections = static_cast<unsigned>(sockets);
    warning += fmt::format(". Until then Q.webserver.maxConnections is {}", sockets);
  }
  fit.warnings.push_back(std::move(warning));
  return {};
}

Result<> fit_mappings(const Settings& settings, const SystemLimit& limit) {
  const std::uint64_t needed = kOwnMappings + settings.workers;
  if (has_room(limit, needed)) return {};
  return fail("{} workers need {} memory mappings, but {}, or lower --workers", settings.workers,
              needed, shortage(limit, needed));
}

Result<> fit_processes(const Settings& settings, const std::vector<SystemLimit>& limits, Fit& fit) {
  const std::uint64_t needed = pool_processes(settings);
  // The advice leaves room for a reload, during which the old pool and the new one both run.
  const std::uint64_t with_reload = 2 * needed + 1;
  for (const SystemLimit& limit : limits) {
    if (!has_room(limit, needed)) {
      return fail("the pool needs {} processes, but {}, or lower --workers", needed,
                  shortage(limit, with_reload));
    }
    if (!has_room(limit, with_reload)) {
      fit.warnings.push_back(fmt::format("a reload may need {} processes, but {}", with_reload,
                                         shortage(limit, with_reload)));
    }
  }
  return {};
}

}  // namespace

std::uint64_t pool_processes(const Settings& settings) {
  return settings.instances * (1 + settings.workers * processes_a_worker(settings));
}

Result<Fit> fit_pool(const Settings& settings, const Machine& machine) {
  Fit fit{.max_connections = settings.max_connections};
  return fit_descriptors(settings, machine.descriptors, fit)
      .and_then([&] { return fit_mappings(settings, machine.mappings); })
      .and_then([&] { return fit_processes(settings, machine.processes, fit); })
      .map([&] { return std::move(fit); });
}

}  // namespace velocity
