// When a scheduled task runs. It reads no clock: the caller says what time it is.
#pragma once

#include <chrono>

#include "core/base/units.h"
#include "core/settings/background.h"

namespace velocity {

using WallTime = std::chrono::system_clock::time_point;

// The first run of a schedule of `times` that is later than `after`, in the process's time zone.
// A run is due when the local clock first reads its time or more. So a time that summer time skips
// is due at the jump, and one that it repeats only the first time.
WallTime next_run_after(const Schedule& schedule, WallTime after);

// One reading of both clocks. Intervals follow the steady one, which nobody sets.
struct Moment {
  Time steady;
  WallTime wall;
};

// A task's place in its schedule.
class Calendar {
 public:
  // A clock that is set back by more was plainly wrong, and what ran by it counts for nothing.
  static constexpr std::chrono::hours kLongestStepBack{3};

  Calendar(Schedule schedule, Moment now);

  // An interval still counts from the last run, and a run that is due stays due.
  void change(Schedule schedule, Moment now);

  // Whether to run now. All the runs that fell due since the last call make one.
  [[nodiscard]] bool take_due(Moment now);

  // Unless the clock is set meanwhile. Negative when it is overdue.
  [[nodiscard]] Duration time_to_next(Moment now) const;

 private:
  [[nodiscard]] bool has_interval() const { return schedule_.times.empty(); }
  void find_next(WallTime now);

  Schedule schedule_;
  Time interval_began_;
  WallTime last_run_;  // These two are for a schedule of times.
  WallTime next_run_ = WallTime::max();
};

}  // namespace velocity
