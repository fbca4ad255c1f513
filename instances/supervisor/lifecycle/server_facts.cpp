#include "instances/supervisor/lifecycle/server_facts.h"

#include <algorithm>

#include "core/base/text.h"
#include "instances/shared/scoreboard/server_row.h"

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

void describe_edge(const Edge& edge, ServerStatus& status) {
  if (edge.release(0)) status.root = edge.release(0)->plan().release.paths.root;
  status.instances = edge.config().settings.instances;
  status.address = edge.listeners().address();
  status.https_address = edge.listeners().https_address();
  status.other_addresses = edge.listeners().other_addresses();
  for (unsigned instance = 0; instance < status.instances; ++instance) {
    const Gauges& gauges = edge.scoreboard().gauges(instance);
    status.busy_workers += gauges.busy_workers.get();
    status.idle_workers += gauges.idle_workers.get();
    status.pending_requests += gauges.pending_requests.get();
    status.connections += gauges.connections.get();
  }
  for (const Counters& counters : edge.scoreboard().counters()) {
    for (const StatusCounts& counts : counters.statuses()) {
      for (const Figure& count : counts.by_kind) status.requests += count.get();
    }
    status.tls_userspace += counters.tls_userspace.get();
    status.tls_kernel_send += counters.tls_kernel_send.get();
    status.tls_kernel_both += counters.tls_kernel_both.get();
    status.tls_handshake_failures += counters.tls_handshake_failures.get();
  }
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

std::int64_t seconds_since(Time then) { return (Clock::now() - then) / std::chrono::seconds{1}; }

std::vector<DrainingRelease> draining_releases(const Application& application) {
  std::vector<DrainingRelease> releases;
  for (const auto& old : application.draining()) {
    const auto [busy, pending] = *old->drain_figures();
    releases.push_back({application.name(), old->plan().release.paths.root,
                        seconds_since(old->drain_began_at()), busy + pending, busy, pending});
  }
  return releases;
}

void describe_drains(const Server& server, ServerStatus& status) {
  for (const auto& old : server.draining()) {
    ServerStatus own;
    describe_edge(*old, own);
    const std::vector<EdgeApplication>& served = old->config().applications;
    status.draining.push_back({served.size() == 1 ? served.front().name : "", own.root,
                               seconds_since(old->drain_began_at()), own.connections,
                               own.busy_workers, own.pending_requests});
  }
  for (const Application* application : server.applications()) {
    for (DrainingRelease& old : draining_releases(*application)) {
      status.pending_requests -= std::min(status.pending_requests, old.pending_requests);
      status.draining.push_back(std::move(old));
    }
  }
  std::ranges::stable_sort(status.draining, std::greater{}, &DrainingRelease::seconds);
}

}  // namespace

void describe_server(Server& server, ServerStatus& status) {
  status.uptime_seconds = seconds_since(server.began_at());
  status.reloads = server.reloads();
  if (server.edge() == nullptr) return;
  describe_edge(*server.edge(), status);
  describe_drains(server, status);
  describe_watch(*server.watcher(), status);

  const Scoreboard& scoreboard = server.edge()->scoreboard();
  status.certificates = scoreboard.server().certificates.read();
  status.hubs = read_push(scoreboard);
  status.cluster = read_cluster(scoreboard.cluster().row());
  status.jobs = scoreboard.background().read(BackgroundKind::kJob);
  status.tasks = scoreboard.background().read(BackgroundKind::kTask);
  const std::vector<ApplicationFigures> figures = scoreboard.application_figures();
  for (std::size_t index = 0; const Application* application : server.applications()) {
    status.applications.push_back({application->facts(), figures[index++]});
  }
  status.generation = status.applications.front().facts.generation;
}

ApplicationDetails describe_application(Server& server, const std::string& name) {
  const Application& application = *server.find(name);
  const Scoreboard& scoreboard = server.edge()->scoreboard();
  const auto own_rows = [&](BackgroundKind kind) {
    std::vector<BackgroundFacts> rows = scoreboard.background().read(kind);
    std::erase_if(rows, [&](const BackgroundFacts& row) { return row.application != name; });
    return rows;
  };
  return {{application.facts(), scoreboard.application_figures()[*server.edge()->index_of(name)]},
          {draining_releases(application), own_rows(BackgroundKind::kJob),
           own_rows(BackgroundKind::kTask)}};
}

std::vector<TcpEndpoint> tcp_listeners_of(const std::vector<Edge*>& edges) {
  std::vector<TcpEndpoint> listeners;
  for (const Edge* edge : edges) {
    std::vector<std::string> urls = edge->listeners().other_addresses();
    urls.insert(urls.begin(), {edge->listeners().address(), edge->listeners().https_address()});
    for (const std::string& url : urls) {
      const std::optional<TcpEndpoint> endpoint = endpoint_in(url);
      if (endpoint && std::ranges::count(listeners, *endpoint) == 0) listeners.push_back(*endpoint);
    }
  }
  return listeners;
}

}  // namespace velocity
