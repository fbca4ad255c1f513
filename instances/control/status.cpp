#include "instances/control/status.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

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

}  // namespace

std::string format_status(const ServerStatus& status, StatusFormat format) {
  return format_facts({{"running", true},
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
                       {"lastReloadError", status.last_reload_error}},
                      format);
}

std::string format_stopped_status(const std::string& note, StatusFormat format) {
  return format_facts({{"running", false}, {"state", "stopped"}, {"note", note}}, format);
}

}  // namespace velocity
