// Limits how fast a client can guess the token, over all instances and across reloads.
#pragma once

#include <string_view>

#include "core/base/units.h"
#include "instances/shared/scoreboard/access_table.h"

namespace velocity::admin {

// Clients whose addresses hash alike share an allowance, which also bounds all of them together.
class Guesses {
 public:
  static constexpr int kBurst = 10;
  static constexpr std::chrono::seconds kInterval{5};  // Between guesses after the burst.

  explicit Guesses(AccessTable& table) : table_{table} {}

  // `address` is as in an Endpoint.
  [[nodiscard]] bool allows(std::string_view address, Time now) const;
  void count_wrong(std::string_view address, Time now);

 private:
  [[nodiscard]] std::atomic<std::int64_t>& forgiven_at_ns(std::string_view address) const;

  AccessTable& table_;
};

}  // namespace velocity::admin
