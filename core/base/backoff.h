// The wait before a restart or a retry, which doubles while failures keep coming. It has no clock.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/base/units.h"

namespace velocity {

class Backoff {
 public:
  static constexpr Duration kDelayMin = std::chrono::milliseconds{100};
  static constexpr Duration kDelayMax = std::chrono::seconds{5};
  // A series ends when an attempt lasts for longer than this.
  static constexpr Duration kCalmTime = std::chrono::seconds{2};

  struct Limits {
    unsigned prompt_retries = 1;  // Without any wait.
    Duration delay_min = kDelayMin;
    Duration delay_max = kDelayMax;
  };
  // For a lack of processes or descriptors. It will not pass at once, but somebody is waiting.
  static constexpr Limits kShortage{0, kDelayMin, std::chrono::seconds{1}};

  Backoff() = default;
  explicit Backoff(const Limits& limits) : limits_{limits} {}

  // Each counts a failure and returns the wait. With the first, only reset() ends the series.
  Duration next() {
    if (++failures_ > limits_.prompt_retries) {
      delay_ = std::clamp(2 * delay_, limits_.delay_min, limits_.delay_max);
    }
    return delay_;
  }
  Duration next(Time now) {
    if (now > calm_at_) reset();
    calm_at_ = now + next() + kCalmTime;
    return delay_;
  }
  void reset() { *this = Backoff{limits_}; }

  [[nodiscard]] std::uint64_t failures() const { return failures_; }

 private:
  Limits limits_;
  std::uint64_t failures_ = 0;
  Duration delay_{};
  Time calm_at_ = Time::min();
};

}  // namespace velocity
