#include "core/jobs/calendar.h"

#include <algorithm>
#include <ctime>

namespace velocity {
namespace {

using std::chrono::days;
using std::chrono::local_days;
using std::chrono::local_seconds;
using std::chrono::seconds;
using std::chrono::sys_seconds;

seconds utc_offset_at(sys_seconds instant) {
  const std::time_t unix_time = instant.time_since_epoch().count();
  std::tm fields{};
  ::localtime_r(&unix_time, &fields);
  return seconds{fields.tm_gmtoff};
}

local_seconds local_reading_at(sys_seconds instant) {
  return local_seconds{instant.time_since_epoch() + utc_offset_at(instant)};
}

// mktime() will not do: what it makes of a skipped or repeated time depends on its last call.
sys_seconds first_instant_reading(local_seconds reading) {
  const sys_seconds as_utc{reading.time_since_epoch()};
  const seconds offset_before = utc_offset_at(as_utc - days{1});
  const seconds offset_after = utc_offset_at(as_utc + days{1});
  sys_seconds early = as_utc - std::max(offset_before, offset_after);
  sys_seconds late = as_utc - std::min(offset_before, offset_after);
  if (local_reading_at(early) >= reading) return early;
  while (late - early > seconds{1}) {
    const sys_seconds middle = early + (late - early) / 2;
    (local_reading_at(middle) >= reading ? late : early) = middle;
  }
  return late;
}

bool runs_on(const Schedule& schedule, local_days day) {
  const unsigned weekday = std::chrono::weekday{day}.c_encoding();
  const unsigned monthday{std::chrono::year_month_day{day}.day()};
  return (schedule.weekdays.none() || schedule.weekdays[weekday]) &&
         (schedule.monthdays.none() || schedule.monthdays[monthday]);
}

}  // namespace

// It ends, because every day of the month falls on every weekday within a few years.
WallTime next_run_after(const Schedule& schedule, WallTime after) {
  const local_seconds reading = local_reading_at(std::chrono::floor<seconds>(after));
  for (local_days day = std::chrono::floor<days>(reading);; day += days{1}) {
    if (!runs_on(schedule, day)) continue;
    const auto time = std::ranges::partition_point(
        schedule.times, [&](seconds each) { return first_instant_reading(day + each) <= after; });
    if (time != schedule.times.end()) return first_instant_reading(day + *time);
  }
}

Calendar::Calendar(Schedule schedule, Moment now)
    : schedule_{std::move(schedule)}, interval_began_{now.steady} {
  find_next(now.wall);
}

void Calendar::change(Schedule schedule, Moment now) {
  if (!has_interval()) interval_began_ = now.steady;
  schedule_ = std::move(schedule);
  if (next_run_ > now.wall) find_next(now.wall);
}

bool Calendar::take_due(Moment now) {
  const bool is_due = time_to_next(now) <= Duration::zero();
  if (is_due) last_run_ = now.wall;
  // By whole intervals, so that a late call does not shift the runs after it.
  if (has_interval())
    interval_began_ = now.steady - (now.steady - interval_began_) % schedule_.every;
  find_next(now.wall);
  return is_due;
}

Duration Calendar::time_to_next(Moment now) const {
  return has_interval() ? interval_began_ + schedule_.every - now.steady : next_run_ - now.wall;
}

void Calendar::find_next(WallTime now) {
  if (last_run_ - now > kLongestStepBack) last_run_ = {};
  next_run_ =
      has_interval() ? WallTime::max() : next_run_after(schedule_, std::max(now, last_run_));
}

}  // namespace velocity
