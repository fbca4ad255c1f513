#include "instances/server/report/overview.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "instances/server/report/totals.h"
#include "instances/shared/report/background.h"
#include "instances/shared/report/certificates.h"
#include "instances/shared/report/cluster.h"
#include "instances/shared/report/push.h"
#include "instances/shared/scoreboard/server_row.h"

namespace velocity {
namespace {

using Json = nlohmann::ordered_json;

// A pool may be empty for a moment, as when its only worker is replaced.
constexpr Duration kEmptyPoolPatience = std::chrono::seconds{1};
constexpr std::size_t kCertificatesShownMax = 500;  // The panel asks each second.

// The panel's own polling and a balancer's health checks are not the site's traffic.
bool is_traffic(std::size_t kind) { return static_cast<RequestKind>(kind) != RequestKind::kAdmin; }

double in_milliseconds(Duration time) {
  return std::chrono::duration<double, std::milli>{time}.count();
}

Json describe_histogram(const HistogramTotal& histogram) {
  Json bounds = Json::array();
  for (const Duration bound : Histogram::kBounds) bounds.push_back(in_milliseconds(bound));
  return {{"boundsMs", bounds},
          {"counts", histogram.counts},
          {"sumMs", in_milliseconds(histogram.sum)}};
}

void describe_traffic(Json& out, const Totals& totals) {
  std::array<std::uint64_t, kStatusClasses> by_class{};
  HistogramTotal latency;
  for (std::size_t kind = 0; kind < kRequestKindNames.size(); ++kind) {
    if (!is_traffic(kind)) continue;
    latency.add(totals.latency[kind]);
    for (const auto& [status, by_kind] : totals.requests_by_status) {
      by_class[status_class(status)] += by_kind[kind];
    }
  }
  std::uint64_t requests = 0;
  for (std::size_t i = 0; i < by_class.size(); ++i) {
    out["responses"][fmt::format("{}xx", i + 1)] = by_class[i];
    requests += by_class[i];
  }
  out["requests"] = requests;
  out["latency"] = describe_histogram(latency);
  out["queueWait"] = describe_histogram(totals.queue_wait);
}

Json describe_replacements(const Scoreboard& scoreboard) {
  struct Found {
    std::uint64_t unix_ms;
    std::string_view reason;
    const Replacement* entry;
  };
  std::vector<Found> found;
  for (std::size_t reason = 0; reason < kReplacementReasonNames.size(); ++reason) {
    std::vector<Found> alike;
    for (const Counters& row : scoreboard.counters()) {
      for (const Replacement& entry : row.recent_replacements(reason)) {
        const std::uint64_t unix_ms = entry.unix_ms.get();
        if (unix_ms != 0) alike.push_back({unix_ms, kReplacementReasonNames[reason], &entry});
      }
    }
    std::ranges::sort(alike, std::greater{}, &Found::unix_ms);
    alike.resize(std::min(alike.size(), Counters::kReplacementsKept));
    found.insert(found.end(), alike.begin(), alike.end());
  }
  std::ranges::sort(found, std::greater{}, &Found::unix_ms);

  Json list = Json::array();
  for (const auto& [unix_ms, reason, entry] : found) {
    list.push_back({{"time", unix_ms},
                    {"pid", entry->pid.get()},
                    {"instance", entry->instance.get()},
                    {"application", entry->application.get()},
                    {"requests", entry->requests.get()},
                    {"reason", reason},
                    {"detail", entry->detail.get()}});
  }
  return list;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json{} : Json(text); }

void describe_state(Json& out, const Scoreboard& scoreboard, Time now) {
  const ServerRow& server = scoreboard.server();
  out["state"] = kServerStateNames[server.state.get() % kServerStateNames.size()];
  out["stateAgeMs"] = time_since(server.published_at_ns.get(), now) / std::chrono::milliseconds{1};
  out["lastReloadError"] = text_or_null(server.reload_error.get());
  unsigned empty_pools = 0;
  for (unsigned i = 0; i < scoreboard.instances(); ++i) {
    const std::uint64_t since = scoreboard.gauges(i).no_workers_since_ns.get();
    if (time_since(since, now) > kEmptyPoolPatience) ++empty_pools;
  }
  out["instancesWithoutWorkers"] = empty_pools;
}

Json count_applications(const ApplicationBoard& applications) {
  const auto counts = count_states(applications);
  Json out{{"total", applications.size()}};
  for (std::size_t state = 0; state < counts.size(); ++state) {
    out[std::string{kApplicationStateNames[state]}] = counts[state];
  }
  return out;
}

}  // namespace

std::string format_overview(const Scoreboard& scoreboard, bool caches) {
  const Observations& seen = scoreboard.observations();
  const Duration uptime = time_since(seen.started_at_ns.get(), Clock::now());
  const ApplicationFacts first = scoreboard.applications().facts(0);
  Json out{{"version", VELOCITY_VERSION},
           {"mode", first.pool_mode},
           {"root", first.root},
           {"generation", first.generation},
           {"phpError", first.php_fails ? Json(first.last_error) : Json{}},
           {"applications", count_applications(scoreboard.applications())},
           {"hasCache", caches},
           {"uptimeSeconds", std::chrono::floor<std::chrono::seconds>(uptime).count()},
           {"instances", scoreboard.instances()},
           {"poolSize", scoreboard.gauges(0).pool_size.get()},
           {"workers",
            {{"busy", sum_of(scoreboard, &Gauges::busy_workers)},
             {"idle", sum_of(scoreboard, &Gauges::idle_workers)},
             {"starting", sum_of(scoreboard, &Gauges::starting_workers)},
             {"draining", draining_workers(scoreboard)}}},
           {"pending", sum_with_draining(scoreboard, &Gauges::pending_requests)},
           {"connections", sum_with_draining(scoreboard, &Gauges::connections)},
           {"closeWait", seen.close_wait.get()},
           {"source", observation_source(seen)},
           {"memory",
            {{"pssKb", seen.workers_pss_kb.get()},
             {"privateKb", seen.workers_private_kb.get()},
             {"pageTablesKb", seen.workers_page_tables_kb.get()},
             {"serverPssKb", seen.server_pss_kb.get()}}}};
  describe_state(out, scoreboard, Clock::now());
  const Totals totals = add_up(scoreboard);
  describe_traffic(out, totals);
  for (std::size_t reason = 0; reason < totals.replacements.size(); ++reason) {
    out["replacementTotals"][std::string{kReplacementReasonNames[reason]}] =
        totals.replacements[reason];
  }
  out["replacements"] = describe_replacements(scoreboard);
  out["jobs"] = describe_jobs(scoreboard.background().read(BackgroundKind::kJob));
  out["tasks"] = describe_tasks(scoreboard.background().read(BackgroundKind::kTask));
  out["push"] = describe_push(read_push(scoreboard));
  out["cluster"] = describe_cluster(read_cluster(scoreboard.cluster().row()));
  out["certificates"] =
      describe_certificates(scoreboard.server().certificates.read(), kCertificatesShownMax);
  return out.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace velocity
