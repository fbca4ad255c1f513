#include "core/generations/renewal_pace.h"

namespace velocity {
namespace {

// A cause that stays away for this long starts afresh.
constexpr Duration kCalmTime = std::chrono::seconds{10};
constexpr Duration kRewriteCalmTime = std::chrono::minutes{10};

}  // namespace

Duration RenewalPace::delay(std::string_view cause, Time now) {
  Streak& streak = streak_of(cause, now);
  const Duration wait = streak.backoff.next();
  streak.ends_at = now + wait + kCalmTime;
  return wait;
}

RenewalPace::Verdict RenewalPace::judge_rewrite(std::string_view cause, Time now) {
  Streak& streak = streak_of(cause, now);
  streak.ends_at = now + kRewriteCalmTime;
  if (streak.backoff.next() == Duration::zero()) return Verdict::kRenew;
  return streak.backoff.failures() == kPromptRenewals + 1 ? Verdict::kGiveUp : Verdict::kIgnore;
}

// Causes beyond the limit share one streak.
RenewalPace::Streak& RenewalPace::streak_of(std::string_view cause, Time now) {
  std::erase_if(streaks_, [&](const auto& entry) { return entry.second.ends_at < now; });
  std::string key{cause};
  if (streaks_.size() >= kCausesMax && !streaks_.contains(key)) key.clear();
  return streaks_[key];
}

}  // namespace velocity
