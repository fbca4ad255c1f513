// PHP sets its CPU timer twice for each request and clears it once, and reinstalls the handler:
// five system calls, a sixth of a short request. cpu_timer.cpp stands in for its two functions,
// and leaves a timer running that was set a moment ago to the same limit. A libphp that binds its
// own symbols never calls them, and is merely slower.
#pragma once

#include "core/base/units.h"

namespace velocity {

// What the kernel's timer is doing, which no rewind changes.
struct CpuTimer {
  long seconds = 0;  // 0 when it is not running.
  Time set_at;
  // PHP forgets its handler at the start of each request.
  int handler_flags = 0;
  void* handler = nullptr;

  [[nodiscard]] bool is_fresh() const;
  void stop();
};

}  // namespace velocity
