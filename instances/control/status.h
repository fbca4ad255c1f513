// What `velocity status` reports.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace velocity {

struct ServerStatus {
  std::string state;  // "starting", "serving", "reloading" or "stopping".
  pid_t pid = 0;
  std::int64_t uptime_seconds = 0;
  std::uint64_t reloads = 0;
  std::string address;
  std::string https_address;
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
  std::string last_reload_error;
};

enum class StatusFormat { kText, kJson };

std::string format_status(const ServerStatus& status, StatusFormat format);
// `note` says what is wrong with a pid file that is left, and may be empty.
std::string format_stopped_status(const std::string& note, StatusFormat format);

}  // namespace velocity
