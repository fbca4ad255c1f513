#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace velocity {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;

inline constexpr Time kNever = Time::max();

inline std::uint64_t unix_ms_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::floor<std::chrono::milliseconds>(now).count();
}

// The end of a wait whose limit comes from the settings, where 0 lifts it.
constexpr Time deadline_after(Time start, Duration limit) {
  return limit == Duration::zero() ? kNever : start + limit;
}

// A size or count from the settings, where 0 lifts the limit.
template <class Number>
constexpr Number limit_or_all(Number limit) {
  return limit == 0 ? std::numeric_limits<Number>::max() : limit;
}

// For messages: prints as 30 or 0.25.
constexpr double in_seconds(Duration duration) {
  return std::chrono::duration<double>{duration}.count();
}

}  // namespace velocity
