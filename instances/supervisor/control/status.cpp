#include "instances/supervisor/control/status.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "instances/shared/report/application.h"
#include "instances/shared/report/background.h"
#include "instances/shared/report/certificates.h"

namespace velocity {
namespace {

std::string dump(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string format_line(const std::string& name, const nlohmann::ordered_json& fact) {
  std::string value = dump(fact);  // Which escapes control characters.
  if (fact.is_string()) value = value.substr(1, value.size() - 2);
  if (fact.is_null()) value = "unknown";
  return value.empty() ? "" : fmt::format("{:<21} {}\n", name + ':', value);
}

std::string format_facts(const nlohmann::ordered_json& facts, StatusFormat format) {
  if (format == StatusFormat::kJson) return dump(facts) + '\n';
  std::string lines;
  for (const auto& fact : facts.items()) lines += format_line(fact.key(), fact.value());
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

void add_other_work(const OtherWork& work, nlohmann::ordered_json& facts) {
  auto list = nlohmann::ordered_json::array();
  for (const DrainingRelease& old : work.draining) {
    list.push_back({{"application", nullptr},
                    {"root", old.root},
                    {"seconds", old.seconds},
                    {"connections", old.connections},
                    {"busyWorkers", old.busy_workers},
                    {"pendingRequests", old.pending_requests}});
    if (!old.application.empty()) list.back()["application"] = old.application;
  }
  facts["draining"] = std::move(list);
  facts["jobs"] = describe_jobs(work.jobs);
  facts["tasks"] = describe_tasks(work.tasks);
}

// For people, each release, job and task is one line.
std::string format_other_work(const OtherWork& work, bool names_applications) {
  const auto of = [&](const std::string& application) {
    return names_applications && !application.empty() ? " of " + application : "";
  };
  std::string lines;
  for (unsigned number = 0; const DrainingRelease& old : work.draining) {
    lines += format_line(
        fmt::format("draining {}{}", ++number, of(old.application)),
        fmt::format("for {} s, connections {}, busy workers {}, pending requests {}, root {}",
                    old.seconds, old.connections, old.busy_workers, old.pending_requests,
                    old.root));
  }
  for (const BackgroundFacts& job : work.jobs) {
    lines += format_line(
        "job " + job.name + of(job.application),
        fmt::format("running {} of {}, restarts {}, failures {}, last exit {}", job.running,
                    job.count, job.restarts, job.failures, format_last_exit(job)));
  }
  for (const BackgroundFacts& task : work.tasks) {
    lines += format_line(
        "task " + task.name + of(task.application),
        fmt::format(
            "{}, runs {}, failures {}, timeouts {}, skipped {}, last exit {}, next run {}",
            task.running != 0 ? "running" : "waiting", task.runs, task.failures, task.timeouts,
            task.skipped, format_last_exit(task),
            task.next_run_unix_ms != 0 ? format_local_time(task.next_run_unix_ms) : "none"));
  }
  return lines;
}

std::string summarise(const ApplicationStatus& application) {
  const auto& [facts, figures] = application;
  std::string text{facts.state_name()};
  if (!facts.user.empty()) text += ", user " + facts.user;
  if (!facts.php_version.empty()) text += ", PHP " + facts.php_version;
  if (facts.state != ApplicationState::kAsleep) {
    text += fmt::format(", busy {}, idle {}, pending {}", figures.busy_workers,
                        figures.idle_workers, figures.pending_requests);
  }
  text += fmt::format(", requests {}, root {}", figures.requests(), facts.root);
  return facts.last_error.empty() ? text : text + ", last error: " + facts.last_error;
}

std::string summarise(const CertificateFacts& certificate) {
  const auto at = [](std::time_t time) { return format_local_time(time * 1000); };
  std::string text{certificate.state(std::time(nullptr))};
  if (certificate.expires_at != 0) text += ", expires " + at(certificate.expires_at);
  text += ", next order " + at(certificate.order_at);
  if (certificate.failures == 0) return text;
  return fmt::format("{}, failures {}, last error: {}", text, certificate.failures,
                     certificate.last_error);
}

std::string summarise(const PushFigures& push) {
  return fmt::format("subscribers {}, published {}, delivered {}, drops {}", push.subscribers,
                     push.published, push.delivered, push.drops);
}

std::string summarise(const ClusterFacts& cluster) {
  if (!cluster.is_connected) {
    return fmt::format("disconnected from {}, so no page is kept and messages stay here: {}",
                       cluster.redis, cluster.error);
  }
  return fmt::format("connected to {} as {}, other servers {}, sent {}, received {}, dropped {}",
                     cluster.redis, cluster.name, cluster.other_servers, cluster.sent,
                     cluster.received, cluster.dropped);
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
  if (format == StatusFormat::kText) {
    std::string lines = format_facts(facts, format);
    for (const std::string& address : status.other_addresses) {
      lines += format_line("otherAddress", address);
    }
    if (!status.hubs.empty()) lines += format_line("push", summarise(sum_of_hubs(status.hubs)));
    if (status.cluster) lines += format_line("cluster", summarise(*status.cluster));
    for (const CertificateFacts& certificate : status.certificates) {
      lines += format_line("certificate " + certificate.name, summarise(certificate));
    }
    for (const ApplicationStatus& application : status.applications) {
      lines += format_line("application " + application.facts.name, summarise(application));
    }
    return lines + format_other_work(status, status.applications.size() > 1);
  }

  facts["otherAddresses"] = status.other_addresses;
  facts["push"] = describe_push(status.hubs);
  facts["cluster"] = describe_cluster(status.cluster);
  facts["certificates"] = describe_certificates(status.certificates);
  add_other_work(status, facts);
  std::string json = dump(facts);
  json.back() = ',';
  json += R"("applications":[)";
  for (const ApplicationStatus& application : status.applications) {
    if (&application != status.applications.data()) json += ',';
    append_application_json(json, application.facts, application.figures);
  }
  return json + "]}\n";
}

std::string format_application_status(const ApplicationDetails& details, StatusFormat format) {
  std::string json;
  append_application_json(json, details.facts, details.figures);
  auto facts = nlohmann::ordered_json::parse(json);
  if (format == StatusFormat::kJson) {
    add_other_work(details, facts);
    return format_facts(facts, format);
  }

  if (details.facts.last_error.empty()) facts.erase("lastError");
  std::string lines;
  for (const auto& fact : facts.items()) {
    // A value that is no object has one part, without a key.
    for (const auto& part : fact.value().items()) {
      lines += format_line(fact.key() + (part.key().empty() ? "" : ".") + part.key(), part.value());
    }
  }
  return lines + format_other_work(details, /*names_applications=*/false);
}

std::string format_stopped_status(const std::string& note, StatusFormat format) {
  return format_facts({{"running", false}, {"state", "stopped"}, {"note", note}}, format);
}

}  // namespace velocity
