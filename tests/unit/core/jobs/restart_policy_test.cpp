#include "core/jobs/restart_policy.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

namespace velocity {
namespace {

using namespace std::chrono_literals;
using Decision = RestartPolicy::Decision;
using Reason = RestartPolicy::Reason;

int exited_with(int code) { return W_EXITCODE(code, 0); }

Decision first_decision(int wait_status, const JobSettings& job = {}) {
  return RestartPolicy{}.decide(job, wait_status, 10ms);
}

TEST(RestartPolicy, FollowsThePlannedCodes) {
  EXPECT_EQ(first_decision(exited_with(97)), (Decision{Reason::kPause, 1s}));
  EXPECT_EQ(first_decision(exited_with(98)), (Decision{Reason::kRestart, 0s}));
  EXPECT_EQ(first_decision(exited_with(99)), (Decision{Reason::kStop, 0s}));
}

TEST(RestartPolicy, EveryOtherEndIsUnplanned) {
  const Decision unplanned{Reason::kUnplanned, 1s};
  for (int code = 0; code <= 255; ++code) {
    if (code >= 97 && code <= 99) continue;
    EXPECT_EQ(first_decision(exited_with(code)), unplanned) << code;
  }
  for (int signal = 1; signal <= 64; ++signal) {
    EXPECT_EQ(first_decision(W_EXITCODE(0, signal), {.restart_on = {0, signal}}), unplanned);
  }
}

TEST(RestartPolicy, TheWaitAfterAFailureNeverGrows) {
  RestartPolicy policy;
  for (int i = 0; i < 10; ++i) {
    EXPECT_EQ(policy.decide({}, exited_with(1), 1ms).delay, 1s);
    EXPECT_EQ(policy.delay_after_failed_start(), 1s);
  }
}

TEST(RestartPolicy, RestartOnAddsCodes) {
  const JobSettings job{.restart_on = {0, 12}};
  for (const int code : {0, 12, 98}) {
    EXPECT_EQ(first_decision(exited_with(code), job).reason, Reason::kRestart) << code;
  }
  EXPECT_EQ(first_decision(exited_with(1), job).reason, Reason::kUnplanned);
}

TEST(RestartPolicy, ATightLoopRestsAtLeastHalfOfTheTime) {
  for (const Duration ran_for : {1ms, 20ms, 400ms, 999ms}) {
    RestartPolicy policy;
    for (unsigned i = 0; i < RestartPolicy::kQuickRestartsFree; ++i) {
      EXPECT_EQ(policy.decide({}, exited_with(98), ran_for).delay, 0s);
    }
    for (int i = 0; i < 100; ++i) {
      const Decision decision = policy.decide({}, exited_with(98), ran_for);
      EXPECT_EQ(decision, (Decision{Reason::kTightLoop, std::max<Duration>(ran_for, 100ms)}));
    }
    EXPECT_EQ(policy.decide({.count = 256}, exited_with(98), ran_for).delay, 1s);
    EXPECT_EQ(policy.decide({}, exited_with(98), 1s).delay, 0s);
    EXPECT_EQ(policy.decide({}, exited_with(98), ran_for).delay, 0s);
  }
}

}  // namespace
}  // namespace velocity
