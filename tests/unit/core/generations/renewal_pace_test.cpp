#include "core/generations/renewal_pace.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

using namespace std::chrono_literals;

TEST(RenewalPace, ARecurringCauseWaitsLongerAndDelaysNoOther) {
  RenewalPace pace;
  Time now{};
  for (const Duration wait : {0s, 0s, 0s, 1s, 2s, 4s, 8s, 16s, 32s, 64s, 64s}) {
    EXPECT_EQ(pace.delay("restless", now), wait);
    now += wait + 1s;
  }
  EXPECT_EQ(pace.delay("other", now), 0s);
  EXPECT_EQ(pace.delay("restless", now + 10s), 0s);
}

TEST(RenewalPace, GivesUpOnAFileThatIsRewrittenAgainAndAgain) {
  using enum RenewalPace::Verdict;
  RenewalPace pace;
  Time now{};
  for (const auto verdict : {kRenew, kRenew, kRenew, kGiveUp, kIgnore, kIgnore}) {
    EXPECT_EQ(pace.judge_rewrite("counter", now += 5min), verdict);
  }
  EXPECT_EQ(pace.judge_rewrite("counter", now + 11min), kRenew);
}

}  // namespace
}  // namespace velocity
