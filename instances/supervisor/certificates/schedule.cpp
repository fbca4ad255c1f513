#include "instances/supervisor/certificates/schedule.h"

#include <algorithm>
#include <array>

namespace velocity {
namespace {

constexpr std::time_t kMinute = 60;
constexpr std::time_t kHour = 60 * kMinute;
constexpr std::time_t kDay = 24 * kHour;

// Let's Encrypt allows a name five failed challenges at once, and one more every 12 minutes. In the
// long run it allows one a day. The second try comes soon, since it takes the other challenge.
constexpr auto kBackoffSteps = std::to_array<std::time_t>(
    {2, 2 * kMinute, 15 * kMinute, kHour, 3 * kHour, 6 * kHour, 12 * kHour, kDay});
constexpr std::time_t kShortenedBackoff = 15 * kMinute;
constexpr std::time_t kRetryAfterMax = 7 * kDay;  // Its longest limits count by the week.

// RFC 9773, section 4.3.
constexpr std::time_t kQuestionIntervalUsual = 6 * kHour;
constexpr std::time_t kQuestionIntervalMin = kMinute;
constexpr std::time_t kQuestionIntervalMax = kDay;

}  // namespace

RenewalSchedule RenewalSchedule::of(std::optional<tls::Validity> validity) {
  return validity ? RenewalSchedule{validity->begins, validity->ends} : RenewalSchedule{};
}

std::time_t RenewalSchedule::order_at() const {
  const std::time_t lifetime = ends - begins;
  const std::time_t due =
      picked != 0 ? std::min(picked, ends - lifetime / 10) : ends - lifetime / 3;
  return std::max({due, paused_until, barred_until});
}

std::optional<std::time_t> RenewalSchedule::ask_at(std::time_t now) const {
  return now < ends ? std::optional{next_question} : std::nullopt;
}

void RenewalSchedule::note_issued(std::time_t now, tls::Validity validity) {
  const ChallengeKind passed = challenge;
  *this = of(validity);
  challenge = passed;
  // Or an authority that calls each new certificate due would get orders without end.
  paused_until = now + std::clamp<std::time_t>((ends - begins) / 3, 1, kHour);
}

void RenewalSchedule::note_failure(std::time_t now, const OrderFailure& failure) {
  std::time_t backoff = kBackoffSteps[std::min<std::size_t>(failures, kBackoffSteps.size() - 1)];
  // A certificate that runs out gets several more tries before it does.
  if (now < ends) backoff = std::min(backoff, std::max((ends - now) / 4, kShortenedBackoff));

  ++failures;
  error = failure.reason;
  failed_at = now;
  paused_until = now + backoff;
  barred_until = now + std::clamp<std::time_t>(failure.retry_after_seconds, 0, kRetryAfterMax);
  if (failure.in_challenge) challenge = other_challenge(challenge);
}

void RenewalSchedule::note_window(std::time_t now, const control::RenewalWindow& window,
                                  double chance) {
  next_question =
      now + (window.retry_after_seconds > 0 ? std::clamp(window.retry_after_seconds,
                                                         kQuestionIntervalMin, kQuestionIntervalMax)
                                            : kQuestionIntervalUsual);
  if (window.start <= 0 || window.end <= window.start) return;
  // Picking anew at each question would favour the window's start.
  if (window.start == window_start && window.end == window_end) return;
  window_start = window.start;
  window_end = window.end;
  const std::time_t width = std::min(window.end, ends) - std::min(window.start, ends);
  picked =
      std::min(window.start, ends) + static_cast<std::time_t>(chance * static_cast<double>(width));
}

void RenewalSchedule::shorten_backoff() {
  if (failures > 0) paused_until = std::min(paused_until, failed_at + kShortenedBackoff);
}

}  // namespace velocity
