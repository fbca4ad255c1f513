#include "core/jobs/calendar.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <random>
#include <set>

namespace velocity {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using std::chrono::seconds;
using Runs = std::vector<std::string>;

constexpr unsigned kMonday = 1U << 1;
constexpr unsigned kFriday = 1U << 5;

std::tm local_fields(WallTime time) {
  const std::time_t unix_time = std::chrono::system_clock::to_time_t(time);
  std::tm fields{};
  ::localtime_r(&unix_time, &fields);
  return fields;
}

std::string spell(WallTime time) {
  const std::tm fields = local_fields(time);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %R %z", &fields)};
}

// A fake clock, in a real time zone.
class CalendarTest : public testing::Test {
 protected:
  void TearDown() override {
    ::unsetenv("TZ");
    ::tzset();
  }

  // At midnight UTC.
  void begin(const std::string& zone, std::chrono::year_month_day day) {
    ASSERT_TRUE(std::filesystem::exists("/usr/share/zoneinfo/" + zone)) << "install tzdata";
    ::setenv("TZ", zone.c_str(), 1);
    ::tzset();
    now.wall = std::chrono::sys_days{day};
  }

  void pass(Duration time) {
    now.steady += time;
    now.wall += time;
  }

  // Sleeps from run to run, as the scheduler does.
  Runs runs_within(Calendar& calendar, Duration span) {
    Runs runs;
    for (const Time end = now.steady + span;;) {
      if (calendar.take_due(now)) runs.push_back(spell(now.wall));
      if (now.steady == end) return runs;
      pass(std::min(calendar.time_to_next(now), end - now.steady));
    }
  }

  Runs runs_within(const Schedule& schedule, Duration span) {
    Calendar calendar{schedule, now};
    return runs_within(calendar, span);
  }

  Moment now;
};

TEST_F(CalendarTest, ATimeThatSpringSkipsRunsOnceAtTheJump) {
  begin("Europe/Berlin", 2026y / 3 / 28);
  EXPECT_EQ(runs_within({.times = {2h + 30min}}, days{3}),
            (Runs{"2026-03-28 02:30 +0100", "2026-03-29 03:00 +0200", "2026-03-30 02:30 +0200"}));
}

TEST_F(CalendarTest, SeveralSkippedTimesMakeOneRun) {
  begin("America/New_York", 2026y / 3 / 8);
  EXPECT_EQ(runs_within({.times = {2h, 2h + 30min, 3h, 4h}}, days{1}),
            (Runs{"2026-03-08 03:00 -0400", "2026-03-08 04:00 -0400"}));
}

TEST_F(CalendarTest, ATimeThatAutumnRepeatsRunsOnce) {
  begin("Europe/Berlin", 2026y / 10 / 24);
  EXPECT_EQ(runs_within({.times = {2h + 30min}}, days{3}),
            (Runs{"2026-10-24 02:30 +0200", "2026-10-25 02:30 +0200", "2026-10-26 02:30 +0100"}));
}

TEST_F(CalendarTest, AStartBetweenTheTwoReadingsDoesNotRepeatIt) {
  begin("Europe/Berlin", 2026y / 10 / 25);
  pass(70min);
  ASSERT_EQ(spell(now.wall), "2026-10-25 02:10 +0100");
  EXPECT_EQ(runs_within({.times = {2h + 30min}}, 25h), Runs{"2026-10-26 02:30 +0100"});
}

TEST_F(CalendarTest, HalfHourZones) {
  begin("Asia/Kolkata", 2026y / 6 / 1);
  EXPECT_EQ(next_run_after({.times = {0h}}, now.wall), now.wall + 18h + 30min);
  begin("Australia/Lord_Howe", 2026y / 10 / 3);
  EXPECT_EQ(runs_within({.times = {2h + 15min}}, days{1}), Runs{"2026-10-04 02:30 +1100"});
  begin("Australia/Lord_Howe", 2026y / 4 / 4);
  EXPECT_EQ(runs_within({.times = {1h + 45min}}, days{1}), Runs{"2026-04-05 01:45 +1100"});
}

TEST_F(CalendarTest, AMonthWithoutTheDayHasNoRun) {
  begin("UTC", 2028y / 1 / 1);
  EXPECT_EQ(runs_within({.times = {23h + 59min}, .monthdays = 1U << 31 | 1U << 29}, days{125}),
            (Runs{"2028-01-29 23:59 +0000", "2028-01-31 23:59 +0000", "2028-02-29 23:59 +0000",
                  "2028-03-29 23:59 +0000", "2028-03-31 23:59 +0000", "2028-04-29 23:59 +0000"}));
}

TEST_F(CalendarTest, WeekdaysAreThoseOfTheZone) {
  begin("Pacific/Auckland", 2026y / 6 / 2);
  EXPECT_EQ(runs_within({.times = {1h}, .weekdays = kMonday | kFriday}, days{7}),
            (Runs{"2026-06-05 01:00 +1200", "2026-06-08 01:00 +1200"}));
}

TEST_F(CalendarTest, WeekdaysAndMonthdaysMustBothMatch) {
  begin("UTC", 2026y / 1 / 1);
  EXPECT_EQ(runs_within({.times = {9h}, .weekdays = kFriday, .monthdays = 1U << 13}, days{365}),
            (Runs{"2026-02-13 09:00 +0000", "2026-03-13 09:00 +0000", "2026-11-13 09:00 +0000"}));
}

TEST_F(CalendarTest, AStepForwardMakesOneRunOfAllThatItPasses) {
  begin("UTC", 2026y / 1 / 1);
  Calendar calendar{{.times = {1h, 2h, 6h}}, now};
  now.wall += days{2} + 5h;
  EXPECT_EQ(runs_within(calendar, 2h), (Runs{"2026-01-03 05:00 +0000", "2026-01-03 06:00 +0000"}));
}

TEST_F(CalendarTest, AStepBackRepeatsNothing) {
  begin("UTC", 2026y / 1 / 1);
  Calendar calendar{{.times = {1h, 2h, 6h}}, now};
  EXPECT_EQ(runs_within(calendar, 150min).size(), 2);
  now.wall -= 2h;
  EXPECT_EQ(runs_within(calendar, 12h), Runs{"2026-01-01 06:00 +0000"});
}

TEST_F(CalendarTest, AStepBackBeforeATimeThatNeverRanRunsIt) {
  begin("UTC", 2026y / 1 / 1);
  pass(2h);
  Calendar calendar{{.times = {1h}}, now};
  now.wall -= 90min;
  EXPECT_EQ(runs_within(calendar, 1h), Runs{"2026-01-01 01:00 +0000"});
}

TEST_F(CalendarTest, AClockThatWasAYearAheadDoesNotSilenceTheTask) {
  begin("UTC", 2027y / 1 / 1);
  Calendar calendar{{.times = {1h}}, now};
  EXPECT_EQ(runs_within(calendar, 2h).size(), 1);
  now.wall -= days{365};
  EXPECT_EQ(runs_within(calendar, days{1}), Runs{"2026-01-02 01:00 +0000"});
}

TEST_F(CalendarTest, AnIntervalIgnoresTheWallClockAndDoesNotDrift) {
  begin("Europe/Berlin", 2026y / 3 / 29);
  Calendar calendar{{.every = 300s}, now};
  for (const Duration step : {5h, -9h}) {
    now.wall += step;
    EXPECT_FALSE(calendar.take_due(now));
    EXPECT_EQ(calendar.time_to_next(now), 300s);
  }
  pass(1000s);
  EXPECT_TRUE(calendar.take_due(now));
  EXPECT_FALSE(calendar.take_due(now));
  EXPECT_EQ(calendar.time_to_next(now), 200s);
}

TEST_F(CalendarTest, AChangedIntervalCountsFromTheLastRun) {
  Calendar calendar{{.every = 300s}, now};
  EXPECT_EQ(runs_within(calendar, 400s).size(), 1);
  calendar.change({.every = 300s}, now);
  EXPECT_EQ(calendar.time_to_next(now), 200s);
  calendar.change({.every = 1000s}, now);
  EXPECT_EQ(calendar.time_to_next(now), 900s);
  calendar.change({.every = 60s}, now);
  EXPECT_TRUE(calendar.take_due(now));
}

TEST_F(CalendarTest, ANewScheduleDoesNotReachIntoThePast) {
  begin("UTC", 2026y / 1 / 1);
  Calendar calendar{{.times = {12h}}, now};
  pass(5h);
  calendar.change({.times = {1h}}, now);
  EXPECT_EQ(calendar.time_to_next(now), 20h);
  calendar.change({.every = 1h}, now);
  EXPECT_EQ(calendar.time_to_next(now), 1h);
  calendar.change({.times = {7h}}, now);
  EXPECT_EQ(calendar.time_to_next(now), 2h);
}

// The model watches the local clock tick, and runs when it reaches a time that it never showed.
TEST_F(CalendarTest, ItAgreesWithWatchingTheClockWheneverReloadsCome) {
  const std::vector<std::pair<std::string, std::chrono::sys_days>> changes{
      {"Europe/Berlin", 2026y / 3 / 29},       {"America/New_York", 2026y / 11 / 1},
      {"Australia/Lord_Howe", 2026y / 10 / 4}, {"Australia/Lord_Howe", 2026y / 4 / 5},
      {"America/Santiago", 2022y / 4 / 3},     {"America/Santiago", 2022y / 9 / 11},  // Midnight.
      {"Antarctica/Troll", 2026y / 10 / 25},   {"Pacific/Apia", 2011y / 12 / 30},  // A whole day.
  };
  constexpr seconds kTick = 15min;
  const auto reading = [this] {
    std::tm fields = local_fields(now.wall);
    return ::timegm(&fields);
  };
  for (unsigned seed = 0; seed < 160; ++seed) {
    std::mt19937 random{seed};
    const auto& [zone, day] = changes[seed % changes.size()];
    begin(zone, day - days{2});
    std::set<seconds> times;
    for (int i = 0; i < 3; ++i) times.insert((23h + kTick * static_cast<int>(random() % 20)) % 24h);
    const Schedule schedule{.times = {times.begin(), times.end()},
                            .weekdays = random() % 2 * random(),
                            .monthdays = random() % 2 * (random() & ~1U)};
    const auto is_listed = [&](std::time_t local) {
      std::tm fields{};
      ::gmtime_r(&local, &fields);
      return times.contains(seconds{local} % 24h) &&
             (schedule.weekdays.none() || schedule.weekdays[fields.tm_wday]) &&
             (schedule.monthdays.none() || schedule.monthdays[fields.tm_mday]);
    };

    Calendar calendar{schedule, now};
    std::time_t highest = reading();
    for (int tick = 0; tick < days{4} / kTick; ++tick) {
      pass(kTick);
      bool is_due = false;
      while (highest < reading()) is_due |= is_listed(highest += kTick.count());
      if (random() % 3 == 0) calendar.change(schedule, now);
      ASSERT_EQ(calendar.take_due(now), is_due) << "seed " << seed << ", " << spell(now.wall);
      if (random() % 3 == 0) calendar.change(schedule, now);
      ASSERT_FALSE(calendar.take_due(now)) << "seed " << seed << ", " << spell(now.wall);
    }
  }
}

}  // namespace
}  // namespace velocity
