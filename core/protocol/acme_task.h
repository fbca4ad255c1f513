// What the supervisor asks of velocity-acme, which does one task and exits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/system/privileges.h"

namespace velocity {

inline constexpr int kAcmeChannelFd = 3;

enum class ChallengeKind : std::uint8_t { kHttp, kTlsAlpn };

constexpr std::string_view challenge_name(ChallengeKind kind) {
  return kind == ChallengeKind::kHttp ? "http-01" : "tls-alpn-01";
}

constexpr ChallengeKind other_challenge(ChallengeKind kind) {
  return kind == ChallengeKind::kHttp ? ChallengeKind::kTlsAlpn : ChallengeKind::kHttp;
}

struct AcmeTask {
  enum class Kind : std::uint8_t { kOrder, kRenewalInfo };

  Kind kind = Kind::kOrder;
  Identity identity;
  pid_t supervisor = 0;
  std::string directory;
  std::string roots;           // In PEM. Empty for the system's.
  std::string certificate_id;  // Of the certificate in use, as in RFC 9773. It may be empty.

  // For an order. The certificate's own key stays with the supervisor.
  std::string name;
  std::string email;
  std::string account_key;      // In PEM.
  std::string signing_request;  // In DER.
  ChallengeKind challenge = ChallengeKind::kHttp;
};

std::string encode_acme_task(const AcmeTask& task);
Result<AcmeTask> decode_acme_task(std::string_view bytes);

}  // namespace velocity
