#include "instances/server/report/metrics.h"

#include <fmt/core.h>

#include "instances/server/report/application_metrics.h"
#include "instances/server/report/cache.h"
#include "instances/server/report/certificate_metrics.h"
#include "instances/server/report/push_metrics.h"
#include "instances/shared/scoreboard/background.h"
#include "instances/shared/scoreboard/purge_board.h"
#include "instances/shared/scoreboard/server_row.h"

namespace velocity {
namespace {

void expose_server(Exposition& out, const Scoreboard& scoreboard) {
  const Observations& seen = scoreboard.observations();
  const ApplicationFacts first = scoreboard.applications().facts(0);
  out.family("gauge", "info", "The version, the pool's mode and the source of kernel figures.");
  out.sample(fmt::format(R"(version="{}",mode="{}",source="{}")", VELOCITY_VERSION, first.pool_mode,
                         observation_source(seen)),
             1);
  out.gauge("uptime_seconds", "Time since the server started.",
            in_seconds(time_since(seen.started_at_ns.get(), Clock::now())));
  out.gauge("instances", "Instances in service.", scoreboard.instances());
  out.gauge("generation", "The generation of workers in service.", first.generation);
  out.counter("reloads_total", "Reloads that succeeded.", seen.reloads.get());
  out.gauge("last_reload_successful", "0 from a failed reload until one succeeds.",
            scoreboard.server().reload_error.get().empty() ? 1 : 0);
}

void expose_requests(Exposition& out, const Scoreboard& scoreboard, const Totals& totals) {
  out.family("counter", "requests_total", "Requests that have ended, by who answered and status.");
  for (const auto& [status, by_kind] : totals.requests_by_status) {
    for (std::size_t kind = 0; kind < by_kind.size(); ++kind) {
      if (by_kind[kind] == 0) continue;
      out.sample(fmt::format(R"(kind="{}",status="{}")", kRequestKindNames[kind], status),
                 by_kind[kind]);
    }
  }
  out.counter("response_body_bytes_total", "Bytes of response bodies.",
              sum_of(scoreboard, &Counters::body_bytes));
  out.counter("access_log_lost_lines_total", "Lines that the access log could not take.",
              sum_of(scoreboard, &Counters::access_lines_lost));
  out.family("histogram", "request_duration_seconds",
             "From a request's first byte until its whole response is ready to send.");
  for (std::size_t kind = 0; kind < totals.latency.size(); ++kind) {
    out.buckets(fmt::format(R"(kind="{}")", kRequestKindNames[kind]), totals.latency[kind]);
  }
  out.family("histogram", "queue_wait_seconds", "How long requests waited for their worker.");
  out.buckets({}, totals.queue_wait);
  out.counter("requests_shed_total", "Requests that never ran, since their clients had left.",
              sum_of(scoreboard, &Counters::requests_shed));
  out.gauge("queue_depth", "Requests that wait for a worker.",
            sum_with_draining(scoreboard, &Gauges::pending_requests));
}

void expose_cache(Exposition& out, const Scoreboard& scoreboard) {
  out.family("counter", "cache_requests_total", "Safe requests for scripts, by result.");
  out.sample(R"(result="hit")", sum_of(scoreboard, &Counters::cache_hits));
  out.sample(R"(result="stale")", sum_of(scoreboard, &Counters::cache_stale_hits));
  out.sample(R"(result="miss")", sum_of(scoreboard, &Counters::cache_misses));
  out.sample(R"(result="bypass")", sum_of(scoreboard, &Counters::cache_bypasses));
  out.counter("cache_evictions_total", "Pages that were dropped to make room.",
              sum_of(scoreboard, &Counters::cache_evictions));
  out.family("counter", "cache_purges_total", "Purges, by what they named.");
  for (std::size_t kind = 0; kind < cache::kPurgeKindNames.size(); ++kind) {
    out.sample(fmt::format(R"(by="{}")", cache::kPurgeKindNames[kind]),
               scoreboard.purges().counts()[kind].load());
  }
  out.gauge("cache_pages", "Pages in the response caches of all instances.",
            sum_of(scoreboard, &Gauges::cache_pages));
  out.gauge("cache_bytes", "Memory that counts against their bounds.",
            sum_of(scoreboard, &Gauges::cache_bytes));
}

void expose_pool(Exposition& out, const Scoreboard& scoreboard, const Totals& totals) {
  out.gauge("pool_size", "How many workers all instances together may have.",
            sum_of(scoreboard, &Gauges::pool_size));
  out.family("gauge", "workers", "Workers by state.");
  out.sample(R"(state="busy")", sum_of(scoreboard, &Gauges::busy_workers));
  out.sample(R"(state="idle")", sum_of(scoreboard, &Gauges::idle_workers));
  out.sample(R"(state="starting")", sum_of(scoreboard, &Gauges::starting_workers));
  out.sample(R"(state="draining")", draining_workers(scoreboard));
  out.counter("workers_started_total", "Workers that were started.",
              sum_of(scoreboard, &Counters::workers_started));
  out.family("counter", "worker_replacements_total", "Workers that were replaced, by reason.");
  for (std::size_t reason = 0; reason < totals.replacements.size(); ++reason) {
    out.sample(fmt::format(R"(reason="{}")", kReplacementReasonNames[reason]),
               totals.replacements[reason]);
  }
  out.family("histogram", "worker_reset_seconds", "How long rewinds took, for a sample of them.");
  out.buckets({}, totals.reset_time);
}

void expose_kept_connections(Exposition& out, const Scoreboard& scoreboard) {
  out.counter("kept_connections_opened_total", "Connections to databases that were opened to keep.",
              sum_of(scoreboard, &Counters::kept_connections_opened));
  out.counter("kept_connections_reused_total", "Connects that got a kept connection.",
              sum_of(scoreboard, &Counters::kept_connections_reused));
  out.counter("kept_connections_discarded_total", "Kept connections that were closed.",
              sum_of(scoreboard, &Counters::kept_connections_discarded));
}

bool has_proxy(const EdgeConfig& config) {
  return std::ranges::any_of(config.applications, [](const EdgeApplication& application) {
    return std::ranges::any_of(application.sites, &SiteSettings::has_proxy_rule);
  });
}

void expose_upstreams(Exposition& out, const Scoreboard& scoreboard) {
  out.gauge("upstream_connections", "Open connections to upstreams, in use or kept.",
            sum_with_draining(scoreboard, &Gauges::upstream_connections));
  out.counter("upstream_connections_opened_total", "Connections to upstreams that were made.",
              sum_of(scoreboard, &Counters::upstream_connections_opened));
  out.counter("upstream_connections_reused_total", "Requests that got a kept connection.",
              sum_of(scoreboard, &Counters::upstream_connections_reused));
  out.counter("upstream_retries_total", "Requests that were sent again, on a new connection.",
              sum_of(scoreboard, &Counters::upstream_retries));
  out.counter("upstream_failures_total", "Requests that got no whole response from an upstream.",
              sum_of(scoreboard, &Counters::upstream_failures));
}

void expose_memory(Exposition& out, const Observations& seen) {
  if (seen.server_pss_kb.get() == 0 && seen.workers_pss_kb.get() == 0) return;  // Not measured.
  out.gauge("workers_pss_bytes", "Proportional set size of all workers.",
            seen.workers_pss_kb.get() * kKiB);
  out.gauge("workers_private_bytes", "Memory that workers share with no other process.",
            seen.workers_private_kb.get() * kKiB);
  out.gauge("workers_page_tables_bytes", "Page tables of all workers, which PSS leaves out.",
            seen.workers_page_tables_kb.get() * kKiB);
  out.gauge("server_pss_bytes", "Proportional set size of the supervisor, instances and zygotes.",
            seen.server_pss_kb.get() * kKiB);
}

void expose_connections(Exposition& out, const Scoreboard& scoreboard) {
  const Observations& seen = scoreboard.observations();
  out.gauge("connections", "Open client connections.",
            sum_with_draining(scoreboard, &Gauges::connections));
  out.counter("connections_accepted_total", "Client connections that were accepted.",
              sum_of(scoreboard, &Counters::connections));
  out.gauge("close_wait_sockets", "Sockets in CLOSE-WAIT on the server's ports.",
            seen.close_wait.get());
  out.counter("close_wait_entered_total", "Sockets that were seen to enter CLOSE-WAIT.",
              seen.close_wait_total.get());
  out.gauge("close_wait_oldest_seconds", "How long the oldest socket has been in CLOSE-WAIT.",
            in_seconds(std::chrono::milliseconds{seen.close_wait_oldest_ms.get()}));
  out.family("counter", "tls_handshakes_total", "Finished handshakes, by who then encrypts.");
  out.sample(R"(path="userspace")", sum_of(scoreboard, &Counters::tls_userspace));
  out.sample(R"(path="kernel_send")", sum_of(scoreboard, &Counters::tls_kernel_send));
  out.sample(R"(path="kernel_both")", sum_of(scoreboard, &Counters::tls_kernel_both));
  out.counter("tls_handshake_failures_total", "Handshakes that failed.",
              sum_of(scoreboard, &Counters::tls_handshake_failures));
}

// Families with a sample for each job, or for each task. Prometheus keeps the label "job" for
// itself.
struct NamedFamilies {
  Exposition& out;
  std::vector<BackgroundFacts> rows;
  bool names_applications;

  // `figure` yields nothing for a row that has none.
  void expose(std::string_view name, std::string_view help, auto figure) const {
    if (rows.empty()) return;
    out.family(name.ends_with("_total") ? "counter" : "gauge", name, help);
    for (const BackgroundFacts& row : rows) {
      if (const std::optional value = std::invoke(figure, row)) {
        const std::string owner =
            names_applications ? label("application", row.application) + ',' : "";
        out.sample(owner + label("name", row.name), *value);
      }
    }
  }
};

std::optional<double> timestamp_of(std::uint64_t unix_ms) {
  if (unix_ms == 0) return std::nullopt;
  return static_cast<double>(unix_ms) / 1000;
}

std::optional<int> last_exit_code(const BackgroundFacts& row) {
  return row.last_exit ? std::optional{row.last_exit->code} : std::nullopt;
}

std::optional<double> last_exit_timestamp(const BackgroundFacts& row) {
  return timestamp_of(row.last_exit ? row.last_exit->unix_ms : 0);
}

void expose_background(Exposition& out, const Scoreboard& scoreboard) {
  using Facts = BackgroundFacts;
  const BackgroundBoard& board = scoreboard.background();
  const bool has_several = scoreboard.applications().size() > 1;
  const NamedFamilies jobs{out, board.read(BackgroundKind::kJob), has_several};
  jobs.expose("job_processes", "Processes of the job that run.", &Facts::running);
  jobs.expose("job_processes_wanted", "Processes that it should have.", &Facts::count);
  jobs.expose("job_restarts_total", "Restarts, planned or not.", &Facts::restarts);
  jobs.expose("job_failures_total", "Exits that were not planned.", &Facts::failures);
  jobs.expose("job_last_exit_code", "The last exit code, or 128 plus the signal.", last_exit_code);
  jobs.expose("job_last_exit_timestamp_seconds", "When that exit was.", last_exit_timestamp);

  const NamedFamilies tasks{out, board.read(BackgroundKind::kTask), has_several};
  tasks.expose("task_running", "1 while the task runs.", &Facts::running);
  tasks.expose("task_runs_total", "Runs that began.", &Facts::runs);
  tasks.expose("task_failures_total", "Runs that did not exit with 0 in time.", &Facts::failures);
  tasks.expose("task_timeouts_total", "Runs that passed their time limit.", &Facts::timeouts);
  tasks.expose("task_skipped_total", "Runs left out because the last still ran.", &Facts::skipped);
  tasks.expose("task_last_exit_code", "The last exit code, or 128 plus the signal.",
               last_exit_code);
  tasks.expose("task_last_exit_timestamp_seconds", "When that exit was.", last_exit_timestamp);
  tasks.expose("task_next_run_timestamp_seconds", "When the next run is due.",
               [](const Facts& row) { return timestamp_of(row.next_run_unix_ms); });
}

}  // namespace

std::string format_metrics(const Scoreboard& scoreboard, const EdgeConfig& config) {
  const Totals totals = add_up(scoreboard);
  Exposition out;
  expose_server(out, scoreboard);
  expose_requests(out, scoreboard, totals);
  if (has_cache(config)) expose_cache(out, scoreboard);
  expose_pool(out, scoreboard, totals);
  expose_kept_connections(out, scoreboard);
  if (has_proxy(config)) expose_upstreams(out, scoreboard);
  expose_memory(out, scoreboard.observations());
  expose_connections(out, scoreboard);
  expose_push(out, scoreboard);
  expose_cluster(out, scoreboard);
  expose_applications(out, scoreboard, config);
  expose_background(out, scoreboard);
  expose_certificates(out, scoreboard.server().certificates);
  return out.take();
}

}  // namespace velocity
