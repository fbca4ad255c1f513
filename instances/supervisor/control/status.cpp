#include "instances/supervisor/control/status.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "instances/shared/report/background.h"

namespace velocity {
namespace {

std::string format_facts(const nlohmann::ordered_json& facts, StatusFormat format) {
  const auto dump = [](const nlohmann::ordered_json& value) {
    return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  if (format == StatusFormat::kJson) return dump(facts) + '\n';

  std::string lines;
  for (const auto& fact : facts.items()) {
    std::string value = dump(fact.value());  // Which escapes control characters.
    if (fact.value().is_string()) value = value.substr(1, value.size() - 2);
    if (fact.value().is_null()) value = "unknown";
    if (!value.empty()) lines += fmt::format("{:<21} {}\n", fact.key() + ':', value);
  }
  return lines;
}

nlohmann::ordered_json or_null(std::optional<std::uint64_t> figure) {
  return figure ? nlohmann::ordered_json(*figure) : nullptr;
}

// In the zone that schedules count in.
std::string format_local_time(std::uint64_t unix_ms) {
  return fmt::format("{:%F %T %Z}", fmt::localtime(static_cast<std::time_t>(unix_ms / 1000)));
}

std::string format_last_exit(const BackgroundFacts& facts) {
  if (!facts.last_exit) return "none";
  const auto [unix_ms, code, signal] = *facts.last_exit;
  return fmt::format("{} {} at {}", signal != 0 ? "signal" : "code", signal != 0 ? signal : code,
                     format_local_time(unix_ms));
}

nlohmann::ordered_json list_draining(const ServerStatus& status) {
  auto list = nlohmann::ordered_json::array();
  for (const DrainingRelease& old : status.draining) {
    list.push_back({{"root", old.root},
                    {"seconds", old.seconds},
                    {"connections", old.connections},
                    {"busyWorkers", old.busy_workers},
                    {"pendingRequests", old.pending_requests}});
  }
  return list;
}

void add_draining_lines(const ServerStatus& status, nlohmann::ordered_json& facts) {
  for (unsigned number = 0; const DrainingRelease& old : status.draining) {
    facts[fmt::format("draining {}", ++number)] =
        fmt::format("for {} s, connections {}, busy workers {}, pending requests {}, root {}",
                    old.seconds, old.connections, old.busy_workers, old.pending_requests, old.root);
  }
}

// For people, each job and task is one line.
void add_background_lines(const ServerStatus& status, nlohmann::ordered_json& facts) {
  for (const BackgroundFacts& job : status.jobs) {
    facts["job " + job.name] =
        fmt::format("running {} of {}, restarts {}, failures {}, last exit {}", job.running,
                    job.count, job.restarts, job.failures, format_last_exit(job));
  }
  for (const BackgroundFacts& task : status.tasks) {
    facts["task " + task.name] =
        fmt::format("{}, runs {}, failures {}, timeouts {}, skipped {}, last exit {}, next run {}",
                    task.running != 0 ? "running" : "waiting", task.runs, task.failures,
                    task.timeouts, task.skipped, format_last_exit(task),
                    task.next_run_unix_ms != 0 ? format_local_time(task.next_run_unix_ms) : "none");
  }
}

}  // namespace

std::string format_status(const ServerStatus& status, StatusFormat format) {
  nlohmann::ordered_json facts{{"running", true},
                               {"state", status.state},
                               {"pid", status.pid},
                               {"version", VELOCITY_VERSION},
                               {"uptimeSeconds", status.uptime_seconds},
                               {"address", status.address},
                               {"httpsAddress", status.https_address},
                               {"root", status.root},
                               {"generation", status.generation},
                               {"log", status.log},
                               {"instances", status.instances},
                               {"busyWorkers", status.busy_workers},
                               {"idleWorkers", status.idle_workers},
                               {"pendingRequests", status.pending_requests},
                               {"requests", status.requests},
                               {"connections", status.connections},
                               {"source", status.source},
                               {"closeWait", or_null(status.close_wait)},
                               {"closeWaitTotal", or_null(status.close_wait_total)},
                               {"closeWaitOldestMs", or_null(status.close_wait_oldest_ms)},
                               {"workersMeasured", status.workers_measured},
                               {"workersPssKb", or_null(status.workers_pss_kb)},
                               {"workersPrivateKb", or_null(status.workers_private_kb)},
                               {"workersPageTablesKb", or_null(status.workers_page_tables_kb)},
                               {"serverPssKb", or_null(status.server_pss_kb)},
                               {"tlsUserspace", status.tls_userspace},
                               {"tlsKernelSend", status.tls_kernel_send},
                               {"tlsKernelBoth", status.tls_kernel_both},
                               {"tlsHandshakeFailures", status.tls_handshake_failures},
                               {"reloads", status.reloads},
                               {"lastReloadError", status.last_reload_error}};
  if (format == StatusFormat::kJson) {
    facts["draining"] = list_draining(status);
    facts["jobs"] = describe_jobs(status.jobs);
    facts["tasks"] = describe_tasks(status.tasks);
  } else {
    add_draining_lines(status, facts);
    add_background_lines(status, facts);
  }
  return format_facts(facts, format);
}

std::string format_stopped_status(const std::string& note, StatusFormat format) {
  return format_facts({{"running", false}, {"state", "stopped"}, {"note", note}}, format);
}

}  // namespace velocity
