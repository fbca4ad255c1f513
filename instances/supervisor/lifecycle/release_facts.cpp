#include "instances/supervisor/lifecycle/release_facts.h"

#include "core/base/text.h"

namespace velocity {
namespace {

std::optional<TcpEndpoint> endpoint_in(std::string_view url) {
  if (!url.starts_with("http")) return std::nullopt;
  url.remove_prefix(url.find("//") + 2);
  const std::size_t colon = url.rfind(':');
  const auto port = parse_number<std::uint16_t>(url.substr(colon + 1));
  const auto address = SocketAddress::resolve(std::string{url.substr(0, colon)}, port.value_or(0));
  return address ? std::optional{TcpEndpoint::of(*address)} : std::nullopt;
}

}  // namespace

void describe_release(const Release& release, ServerStatus& status) {
  status.root = release.plan().instance.site.root;
  status.instances = release.settings().instances;
  status.address = release.address();
  status.https_address = release.https_address();
  status.jobs = release.scoreboard().background().read(BackgroundKind::kJob);
  status.tasks = release.scoreboard().background().read(BackgroundKind::kTask);
  for (unsigned instance = 0; instance < status.instances; ++instance) {
    const Gauges& gauges = release.scoreboard().gauges(instance);
    status.busy_workers += gauges.busy_workers.get();
    status.idle_workers += gauges.idle_workers.get();
    status.pending_requests += gauges.pending_requests.get();
    status.connections += gauges.connections.get();
  }
  for (const Counters& counters : release.scoreboard().counters()) {
    for (const StatusCounts& counts : counters.statuses()) {
      for (const Figure& count : counts.by_kind) status.requests += count.get();
    }
    status.tls_userspace += counters.tls_userspace.get();
    status.tls_kernel_send += counters.tls_kernel_send.get();
    status.tls_kernel_both += counters.tls_kernel_both.get();
    status.tls_handshake_failures += counters.tls_handshake_failures.get();
  }
}

DrainingRelease describe_drain(const Release& release, Time now) {
  ServerStatus own;
  describe_release(release, own);
  return {.root = own.root,
          .seconds = (now - release.drain_began_at()) / std::chrono::seconds{1},
          .connections = own.connections,
          .busy_workers = own.busy_workers,
          .pending_requests = own.pending_requests};
}

void describe_watch(Watcher& watcher, ServerStatus& status) {
  status.source = watcher.source();
  if (const std::optional<CloseWaitFigures> figures = watcher.close_wait()) {
    status.close_wait = figures->count;
    status.close_wait_total = figures->total;
    status.close_wait_oldest_ms = figures->oldest / std::chrono::milliseconds{1};
  }
  const Watcher::MemoryTotals& memory = watcher.memory();
  status.workers_measured = memory.workers_measured;
  if (memory.workers_measured > 0) {
    status.workers_pss_kb = memory.workers.pss_kb;
    status.workers_private_kb = memory.workers.private_kb;
    status.workers_page_tables_kb = memory.workers.page_tables_kb;
  }
  if (memory.server_pss_kb > 0) status.server_pss_kb = memory.server_pss_kb;
}

std::vector<TcpEndpoint> tcp_listeners_of(std::span<const Release* const> releases) {
  std::vector<TcpEndpoint> listeners;
  for (const Release* release : releases) {
    for (const std::string& url : {release->address(), release->https_address()}) {
      const std::optional<TcpEndpoint> endpoint = endpoint_in(url);
      if (endpoint && std::ranges::count(listeners, *endpoint) == 0) listeners.push_back(*endpoint);
    }
  }
  return listeners;
}

}  // namespace velocity
