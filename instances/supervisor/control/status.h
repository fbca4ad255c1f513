// What `velocity status` reports.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "instances/shared/report/cluster.h"
#include "instances/shared/report/push.h"
#include "instances/shared/scoreboard/background.h"
#include "instances/shared/scoreboard/certificates.h"

namespace velocity {

// One that a reload has replaced, and that still finishes its requests.
struct DrainingRelease {
  std::string application;  // Empty for old instances that served several.
  std::string root;
  std::int64_t seconds = 0;
  std::uint64_t connections = 0;
  std::uint64_t busy_workers = 0;
  std::uint64_t pending_requests = 0;
};

// What runs beside the releases that serve.
struct OtherWork {
  std::vector<DrainingRelease> draining;  // The oldest first.
  std::vector<BackgroundFacts> jobs;
  std::vector<BackgroundFacts> tasks;
};

struct ApplicationStatus {
  ApplicationFacts facts;
  ApplicationFigures figures;
};

struct ApplicationDetails : ApplicationStatus, OtherWork {};

struct ServerStatus : OtherWork {
  std::string state;  // "starting", "serving", "reloading" or "stopping".
  pid_t pid = 0;
  std::int64_t uptime_seconds = 0;
  std::uint64_t reloads = 0;
  std::uint64_t generation = 0;
  std::uint64_t requests = 0;
  std::string address;
  std::string https_address;
  std::vector<std::string> other_addresses;
  std::string root;
  std::string log;
  unsigned instances = 0;
  std::uint64_t busy_workers = 0;
  std::uint64_t idle_workers = 0;
  std::uint64_t pending_requests = 0;
  std::uint64_t connections = 0;
  std::uint64_t tls_userspace = 0;
  std::uint64_t tls_kernel_send = 0;
  std::uint64_t tls_kernel_both = 0;
  std::uint64_t tls_handshake_failures = 0;
  std::string source;  // Of what follows: "ebpf" or "proc". What is not known stays empty.
  std::optional<std::uint64_t> close_wait;
  std::optional<std::uint64_t> close_wait_total;
  std::optional<std::uint64_t> close_wait_oldest_ms;
  std::uint64_t workers_measured = 0;
  std::optional<std::uint64_t> workers_pss_kb;
  std::optional<std::uint64_t> workers_private_kb;
  std::optional<std::uint64_t> workers_page_tables_kb;
  std::optional<std::uint64_t> server_pss_kb;
  std::string last_reload_error;
  std::vector<PushFigures> hubs;
  std::optional<ClusterFacts> cluster;
  std::vector<CertificateFacts> certificates;
  std::vector<ApplicationStatus> applications;
};

enum class StatusFormat { kText, kJson };

std::string format_status(const ServerStatus& status, StatusFormat format);
std::string format_application_status(const ApplicationDetails& details, StatusFormat format);
// `note` says what is wrong with a pid file that is left, and may be empty.
std::string format_stopped_status(const std::string& note, StatusFormat format);

}  // namespace velocity
