#include "core/generations/renewal_pace.h"

#include <algorithm>

namespace velocity {
namespace {

// A cause that stays away for this long starts afresh.
constexpr Duration kCalmTime = std::chrono::seconds{10};
constexpr Duration kRewriteCalmTime = std::chrono::minutes{10};

}  // namespace

Duration RenewalPace::delay(std::string_view cause, Time now) {
  Streak& streak = extend(cause, now);
  Duration wait{};
  for (unsigned n = kPromptRenewals; n < streak.length && wait < kWaitMax; ++n) {
    wait = std::max<Duration>(2 * wait, std::chrono::seconds{1});
  }
  streak.ends_at = now + wait + kCalmTime;
  return wait;
}

RenewalPace::Verdict RenewalPace::judge_rewrite(std::string_view cause, Time now) {
  Streak& streak = extend(cause, now);
  streak.ends_at = now + kRewriteCalmTime;
  if (streak.length <= kPromptRenewals) return Verdict::kRenew;
  return streak.length == kPromptRenewals + 1 ? Verdict::kGiveUp : Verdict::kIgnore;
}

// Causes beyond the limit share one streak.
RenewalPace::Streak& RenewalPace::extend(std::string_view cause, Time now) {
  std::erase_if(streaks_, [&](const auto& entry) { return entry.second.ends_at < now; });
  std::string key{cause};
  if (streaks_.size() >= kCausesMax && !streaks_.contains(key)) key.clear();
  Streak& streak = streaks_[key];
  ++streak.length;
  return streak;
}

}  // namespace velocity
