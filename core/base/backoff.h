// The wait before a restart: none for a first failure, and longer while failures keep coming.
#pragma once

#include <algorithm>

#include "core/base/units.h"

namespace velocity {

class Backoff {
 public:
  static constexpr Duration kDelayMin = std::chrono::milliseconds{100};
  static constexpr Duration kDelayMax = std::chrono::seconds{5};

  Duration next(Time now) {
    using namespace std::chrono_literals;
    if (now > calm_at_) delay_ = Duration::zero();
    const Duration delay = delay_;
    delay_ = std::clamp<Duration>(2 * delay, kDelayMin, kDelayMax);
    calm_at_ = now + delay + 2s;
    return delay;
  }

 private:
  Duration delay_{};
  Time calm_at_ = Time::min();
};

}  // namespace velocity
