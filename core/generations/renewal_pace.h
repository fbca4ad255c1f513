// Keeps a cause that comes back with every generation from starting them without end. Each cause
// has its own pace, so a restless file does not delay a deployment. It has no clock and no I/O.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/base/backoff.h"

namespace velocity {

class RenewalPace {
 public:
  static constexpr unsigned kPromptRenewals = 3;
  static constexpr Duration kWaitMax = std::chrono::seconds{64};
  static constexpr std::size_t kCausesMax = 256;

  // How long the renewal is to wait. Once for each generation and cause.
  Duration delay(std::string_view cause, Time now);

  enum class Verdict { kRenew, kGiveUp, kIgnore };
  // For a file that the application writes itself, which may be its data and not its code.
  Verdict judge_rewrite(std::string_view cause, Time now);

 private:
  struct Streak {
    Backoff backoff{{kPromptRenewals, std::chrono::seconds{1}, kWaitMax}};
    Time ends_at;
  };

  Streak& streak_of(std::string_view cause, Time now);

  std::map<std::string, Streak> streaks_;
};

}  // namespace velocity
