// The certificates that come by ACME, and the challenge that is under way, in shared memory that
// lasts as long as the server. Only the supervisor writes it, and any instance reads it.
#pragma once

#include <ctime>
#include <vector>

#include "core/settings/server.h"
#include "instances/shared/scoreboard/figure.h"

namespace velocity {

// A copy of a row, for showing. Times are Unix seconds.
struct CertificateFacts {
  std::string name;
  std::time_t expires_at = 0;  // 0 until there is a certificate.
  std::time_t order_at = 0;
  std::uint64_t failures = 0;  // Since the last success.
  std::string last_error;

  // "pending", "valid", "failing" or "expired".
  [[nodiscard]] std::string_view state(std::time_t now) const;
};

// Each instance has it at once, also one that has just started. Orders take turns, so one will do.
class PendingChallenge {
 public:
  void set(std::string_view name, std::string_view key_authorization);
  void clear() { set({}, {}); }
  // Empty unless the challenge is for that name.
  [[nodiscard]] std::string key_authorization_for(std::string_view name) const;

 private:
  SharedText<256> name_;
  SharedText<512> key_authorization_;
};

class CertificateBoard {
 public:
  void publish(std::size_t row, const CertificateFacts& facts);
  void resize(std::size_t rows) { size_.set(rows); }
  // By name.
  [[nodiscard]] std::vector<CertificateFacts> read() const;

  PendingChallenge challenge;

 private:
  struct Row {
    SharedText<256> name;
    Figure expires_at;
    Figure order_at;
    Figure failures;
    SharedText<1024> last_error;
  };

  Figure size_;
  std::array<Row, kDomainsMax> rows_;  // Only the pages that are written cost memory.
};

}  // namespace velocity
