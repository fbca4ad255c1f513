#include "core/base/backoff.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

using namespace std::chrono_literals;

TEST(Backoff, AFirstFailureWaitsForNothingAndLaterOnesDoubleUpToTheLimit) {
  Backoff backoff;
  Time now{};
  for (const Duration delay : {0ms, 100ms, 200ms, 400ms, 800ms, 1600ms, 3200ms, 5000ms, 5000ms}) {
    EXPECT_EQ(backoff.next(now), delay);
    now += delay;
  }
}

TEST(Backoff, OnlyTheTimeAfterTheWaitCountsAsCalm) {
  Backoff backoff{{.prompt_retries = 0, .delay_min = 1min, .delay_max = 1h}};
  Time now{};
  EXPECT_EQ(backoff.next(now), 1min);
  EXPECT_EQ(backoff.next(now += 1min + Backoff::kCalmTime), 2min);
  EXPECT_EQ(backoff.next(now += 2min + Backoff::kCalmTime + 1ns), 1min);
}

TEST(Backoff, AResetKeepsTheLimits) {
  Backoff backoff{{.prompt_retries = 2, .delay_min = 1s, .delay_max = 3s}};
  for (int series = 0; series < 2; ++series) {
    for (const Duration delay : {0s, 0s, 1s, 2s, 3s, 3s}) EXPECT_EQ(backoff.next(), delay);
    EXPECT_EQ(backoff.failures(), 6U);
    backoff.reset();
  }
}

}  // namespace
}  // namespace velocity
