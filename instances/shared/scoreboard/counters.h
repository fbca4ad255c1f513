// One instance's totals. They only grow: an instance continues the row of the one before it.
#pragma once

#include <span>

#include "instances/shared/scoreboard/figure.h"
#include "instances/shared/scoreboard/request_record.h"

namespace velocity {

enum class ReplacementReason : std::uint8_t {
  kMaxRequests,
  kTimeout,
  kDied,
  kRetired,  // By its own decision, or its script's.
  kFault,    // It broke the protocol.
  kRecycled,
  kOutdated,  // By a new generation.
};
inline constexpr auto kReplacementReasonNames = std::to_array<std::string_view>(
    {"maxRequests", "timeout", "died", "retired", "fault", "recycled", "outdated"});

struct Replacement {
  Figure unix_ms;
  Figure pid;
  Figure instance;
  Figure requests;
  SharedText<120> application;
  SharedText<472> detail;
};

struct StatusCounts {
  Figure status;
  std::array<Figure, kRequestKindNames.size()> by_kind;
};

// What always counts comes first. The lists after it cost memory only as they fill.
class alignas(4096) Counters {
 public:
  // For each reason, so that routine replacements do not push out the rare ones.
  static constexpr std::size_t kReplacementsKept = 20;

  Figure connections;
  Figure workers_started;
  // Each finished handshake counts once, by who encrypts the connection.
  Figure tls_userspace;
  Figure tls_kernel_send;
  Figure tls_kernel_both;
  Figure tls_handshake_failures;
  Figure body_bytes;
  Figure access_lines_lost;
  Figure requests_shed;
  Figure kept_connections_opened;
  Figure kept_connections_reused;
  Figure kept_connections_discarded;
  Figure cache_hits;
  Figure cache_stale_hits;
  Figure cache_misses;
  Figure cache_bypasses;
  Figure cache_evictions;
  Figure upstream_connections_opened;
  Figure upstream_connections_reused;
  Figure upstream_retries;
  Figure upstream_failures;
  std::array<Histogram, kRequestKindNames.size()> latency;
  Histogram queue_wait;
  Histogram reset_time;
  std::array<Figure, kReplacementReasonNames.size()> replacements;

  void count_request(const RequestRecord& record, Time now);
  // Returns the entry to fill in.
  Replacement& count_replacement(ReplacementReason reason);

  [[nodiscard]] std::span<const StatusCounts> statuses() const;
  // In no order.
  [[nodiscard]] std::span<const Replacement> recent_replacements(std::size_t reason) const;

 private:
  static constexpr int kStatusMin = 100;
  static constexpr int kStatusMax = 999;

  StatusCounts& counts_of(int status);

  Figure statuses_seen_;
  std::array<StatusCounts, kStatusMax - kStatusMin + 1> statuses_;  // As they first came.
  std::array<std::array<Replacement, kReplacementsKept>, kReplacementReasonNames.size()> recent_;
};

}  // namespace velocity
