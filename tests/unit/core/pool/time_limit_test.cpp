#include "core/pool/time_limit.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

using namespace std::chrono_literals;

constexpr Time kBegan{1h};
constexpr TimeLimit kDefaultLimit{30s, false, "the default"};

Expiry expiry_after_30s(ScriptActivity activity) {
  activity.active_at = kBegan;
  return expiry_of(kDefaultLimit, activity, kBegan + 30s);
}

TEST(TimeLimit, AScriptThatAsksForNoMoreGetsTheDefault) {
  for (const auto span : {1s, 30s}) {
    const Expiry expiry = expiry_after_30s({.own_limit = OwnTimeLimit{span}});
    EXPECT_EQ(expiry.at, kBegan + 30s);
    EXPECT_EQ(expiry.limit.source, "the default");
  }
}

TEST(TimeLimit, AnOwnLimitCountsFromWhenItWasSet) {
  EXPECT_EQ(expiry_after_30s({.own_limit = OwnTimeLimit{300s}}).at, kBegan + 300s);
  EXPECT_EQ(expiry_after_30s({.own_limit = OwnTimeLimit{20s, kBegan + 25s}}).at, kBegan + 45s);
  EXPECT_EQ(expiry_after_30s({.own_limit = OwnTimeLimit{0s}}).at, kNever);
}

TEST(TimeLimit, OutputRestartsBothLimits) {
  EXPECT_EQ(expiry_after_30s({.wrote_at = kBegan + 20s}).at, kBegan + 50s);
  EXPECT_EQ(expiry_after_30s({.wrote_at = kBegan + 20s, .own_limit = OwnTimeLimit{60s}}).at,
            kBegan + 80s);
}

TEST(TimeLimit, WorkAfterTheResponseHasLongerButEnds) {
  EXPECT_EQ(expiry_after_30s({.has_answered = true}).at, kBegan + kWorkAfterResponseMax);
  EXPECT_EQ(expiry_after_30s({.has_answered = true, .own_limit = OwnTimeLimit{1h}}).at,
            kBegan + 1h);
}

TEST(TimeLimit, TimesThatCannotBeAreIgnored) {
  for (const Time claimed : {Time::min(), kBegan - 1s, kBegan + 31s, Time::max()}) {
    EXPECT_EQ(expiry_after_30s({.wrote_at = claimed, .own_limit = OwnTimeLimit{30s, claimed}}).at,
              kBegan + 30s);
  }
}

}  // namespace
}  // namespace velocity
