#include "instances/supervisor/certificates/schedule.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

constexpr std::time_t kNow = 1'800'000'000;
constexpr std::time_t kHour = 3600;
constexpr std::time_t kDay = 24 * kHour;

RenewalSchedule issued_for(std::time_t lifetime) {
  RenewalSchedule schedule;
  schedule.note_issued(kNow, {kNow, kNow + lifetime});
  return schedule;
}

TEST(RenewalSchedule, OrdersAtOnceAndThenAfterTwoThirds) {
  EXPECT_LE(RenewalSchedule{}.order_at(), kNow);
  EXPECT_EQ(RenewalSchedule{}.ask_at(kNow), std::nullopt);
  EXPECT_EQ(issued_for(90 * kDay).order_at(), kNow + 60 * kDay);
  EXPECT_EQ(issued_for(6 * kDay).order_at(), kNow + 4 * kDay);
  EXPECT_LE(issued_for(kDay).ask_at(kNow).value(), kNow);
  EXPECT_EQ(issued_for(kDay).ask_at(kNow + kDay), std::nullopt);
}

// Let's Encrypt's limit is a bucket of five, which gains one every 12 minutes.
TEST(RenewalSchedule, FailuresStayWithinTheLimitWhateverTheRestarts) {
  for (const bool restarts : {false, true}) {
    RenewalSchedule schedule;
    double bucket = 5;
    for (std::time_t now = kNow; now < kNow + 30 * kDay;) {
      ASSERT_GE(bucket--, 1) << "at failure " << schedule.failures;
      schedule.note_failure(now, {"refused"});
      if (restarts) schedule.shorten_backoff();
      const std::time_t before = std::exchange(now, schedule.order_at());
      bucket = std::min(5.0, bucket + static_cast<double>(now - before) / 720);
    }
    EXPECT_EQ(schedule.order_at() - schedule.failed_at, restarts ? 900 : kDay);
  }
}

TEST(RenewalSchedule, TriesMoreOftenBeforeTheCertificateExpires) {
  RenewalSchedule schedule = issued_for(90 * kDay);
  schedule.failures = 20;
  schedule.note_failure(schedule.ends - 8 * kHour, {"refused"});
  EXPECT_EQ(schedule.order_at(), schedule.ends - 6 * kHour);
}

TEST(RenewalSchedule, ObeysRetryAfterUpToAWeek) {
  RenewalSchedule schedule;
  schedule.note_failure(kNow, {"limited", 2 * kDay});
  schedule.shorten_backoff();
  EXPECT_EQ(schedule.order_at(), kNow + 2 * kDay);
  schedule.note_failure(kNow, {"limited", INT64_MAX});
  EXPECT_EQ(schedule.order_at(), kNow + 7 * kDay);
}

TEST(RenewalSchedule, OnlyAFailedChallengeChangesItsKind) {
  RenewalSchedule schedule;
  schedule.note_failure(kNow, {"unreachable"});
  EXPECT_EQ(schedule.challenge, ChallengeKind::kHttp);
  schedule.note_failure(kNow, {"refused", 0, true});
  schedule.note_issued(kNow, {kNow, kNow + kDay});
  EXPECT_EQ(schedule.challenge, ChallengeKind::kTlsAlpn);
  EXPECT_EQ(schedule.failures, 0U);
}

TEST(RenewalSchedule, PicksOnceInEachWindow) {
  RenewalSchedule schedule = issued_for(90 * kDay);
  const control::RenewalWindow window{kNow + 70 * kDay, kNow + 72 * kDay, 1};
  schedule.note_window(kNow, window, 0.5);
  schedule.note_window(kNow, window, 0);
  EXPECT_EQ(schedule.order_at(), kNow + 71 * kDay);
  EXPECT_EQ(schedule.ask_at(kNow), kNow + 60);

  schedule.note_window(kNow, {}, 0);
  EXPECT_EQ(schedule.order_at(), kNow + 71 * kDay);
  EXPECT_EQ(schedule.ask_at(kNow), kNow + 6 * kHour);

  schedule.note_window(kNow, {1, 2}, 0);
  EXPECT_EQ(schedule.order_at(), kNow + kHour);
  schedule.note_window(kNow, {INT64_MAX - 1, INT64_MAX, INT64_MAX}, 0.9);
  EXPECT_EQ(schedule.order_at(), kNow + 81 * kDay);
  EXPECT_EQ(schedule.ask_at(kNow), kNow + kDay);
}

}  // namespace
}  // namespace velocity
