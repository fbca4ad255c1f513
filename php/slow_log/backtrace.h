// Describes PHP's stack without calling PHP or writing to its memory, so that it can be done from
// another thread or a signal handler, while the stack changes.
#pragma once

#include "php/slow_log/line.h"

namespace velocity {

enum class Innermost {
  kNothing,   // No frame, or none that can be read.
  kBuiltIn,   // One of PHP's own functions. Every line is exact.
  kUserCode,  // Its line is exact only in an interrupt: otherwise PHP keeps it in a register.
};

// Adds ": sleep() < wait() /app/a.php:3 < {main} /app/a.php:7".
Innermost add_backtrace(LogLine& line);

}  // namespace velocity
