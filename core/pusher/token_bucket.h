// A limit on a rate, kept as the time at which the bucket is full again. It has no clock.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/base/units.h"

namespace velocity::pusher {

struct Rate {
  unsigned per_second;
  unsigned burst;

  [[nodiscard]] constexpr Duration interval() const {
    return Duration{std::chrono::seconds{1}} / per_second;
  }
};

class TokenBucket {
 public:
  // Takes all of them or none.
  [[nodiscard]] bool take(const Rate& rate, Time now, unsigned tokens = 1) {
    const Time full_at = std::max(full_at_, now) + tokens * rate.interval();
    if (full_at > now + rate.burst * rate.interval()) return false;
    full_at_ = full_at;
    return true;
  }

 private:
  Time full_at_ = Time::min();
};

}  // namespace velocity::pusher
