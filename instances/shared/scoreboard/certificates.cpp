#include "instances/shared/scoreboard/certificates.h"

#include <span>

#include "core/base/text.h"

namespace velocity {

std::string_view CertificateFacts::state(std::time_t now) const {
  if (expires_at != 0 && expires_at < now) return "expired";
  if (failures > 0) return "failing";
  return expires_at != 0 ? "valid" : "pending";
}

void PendingChallenge::set(std::string_view name, std::string_view key_authorization) {
  key_authorization_.set(key_authorization);
  name_.set(name);
}

std::string PendingChallenge::key_authorization_for(std::string_view name) const {
  return equals_ignoring_case(name_.get(), name) ? key_authorization_.get() : "";
}

void CertificateBoard::publish(std::size_t row, const CertificateFacts& facts) {
  Row& shown = rows_.at(row);
  shown.name.set(facts.name);
  shown.expires_at.set(facts.expires_at);
  shown.order_at.set(facts.order_at);
  shown.failures.set(facts.failures);
  shown.last_error.set(facts.last_error);
}

std::vector<CertificateFacts> CertificateBoard::read() const {
  // The supervisor reads this too, and an instance could have written anything.
  const auto time_in = [](const Figure& figure) {
    constexpr std::uint64_t kYear10000 = 253'402'300'800;
    return static_cast<std::time_t>(std::min(figure.get(), kYear10000));
  };
  std::vector<CertificateFacts> all;
  for (const Row& row : std::span{rows_}.first(std::min<std::size_t>(size_.get(), kDomainsMax))) {
    all.push_back({row.name.get(), time_in(row.expires_at), time_in(row.order_at),
                   row.failures.get(), row.last_error.get()});
  }
  return all;
}

}  // namespace velocity
