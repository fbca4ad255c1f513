#include "instances/server/admin/guesses.h"

#include <algorithm>
#include <string>

#include "core/base/address_range.h"

namespace velocity::admin {

bool Guesses::allows(std::string_view address, Time now) const {
  const Time forgiven_at{Duration{forgiven_at_ns(address).load()}};
  return forgiven_at <= now + (kBurst - 1) * kInterval;
}

void Guesses::count_wrong(std::string_view address, Time now) {
  std::atomic<std::int64_t>& shared = forgiven_at_ns(address);
  const auto postponed = [now](std::int64_t ns) {
    return (std::max(Duration{ns}, now.time_since_epoch()) + kInterval).count();
  };
  for (std::int64_t seen = shared.load(); !shared.compare_exchange_weak(seen, postponed(seen));) {
  }
}

std::atomic<std::int64_t>& Guesses::forgiven_at_ns(std::string_view address) const {
  const std::string salted = network_of(address).append(table_.secret.data(), table_.secret.size());
  return table_.forgiven_at_ns[std::hash<std::string>{}(salted) % AccessTable::kGuessers];
}

}  // namespace velocity::admin
