// When one name's certificate is next ordered, and when its authority is next asked about it.
// Times are Unix seconds, because all of this outlasts a restart.
#pragma once

#include <optional>
#include <string>

#include "core/protocol/acme_task.h"
#include "core/protocol/control.h"
#include "tls/credential.h"

namespace velocity {

struct OrderFailure {
  std::string reason;
  std::int64_t retry_after_seconds = 0;
  bool in_challenge = false;
};

struct RenewalSchedule {
  // For a name that has that certificate now, or none.
  static RenewalSchedule of(std::optional<tls::Validity> validity);

  [[nodiscard]] std::time_t order_at() const;
  // Nothing without a certificate that is still valid.
  [[nodiscard]] std::optional<std::time_t> ask_at(std::time_t now) const;

  void note_issued(std::time_t now, tls::Validity validity);
  void note_failure(std::time_t now, const OrderFailure& failure);
  // `chance` lies in [0, 1), and picks the moment within the window.
  void note_window(std::time_t now, const control::RenewalWindow& window, double chance);
  // After a start or a reload, with which the operator may have removed the cause of a failure.
  void shorten_backoff();

  // Of the certificate in use, or 0.
  std::time_t begins = 0;
  std::time_t ends = 0;

  // What the authority has suggested for that certificate, or 0.
  std::time_t window_start = 0;
  std::time_t window_end = 0;
  std::time_t picked = 0;
  std::time_t next_question = 0;

  unsigned failures = 0;  // Since the last success.
  std::string error;
  std::time_t failed_at = 0;
  std::time_t paused_until = 0;  // By our own choice.
  std::time_t barred_until = 0;  // By the authority's Retry-After.
  ChallengeKind challenge = ChallengeKind::kHttp;
};

}  // namespace velocity
