// Finds in the call stack what a user needs to know about an impure operation.
#pragma once

#include <string>

#include "php/warmup/trial/boot_rules.h"
#include "php/warmup/trial/operation.h"

namespace velocity {

// "FILE:LINE reads the clock (time())". The line is the application's own where one is to blame,
// and else that of `step`, which may be null.
std::string blame_line(const ImpureOperation& operation, const zend_execute_data* step);

// The same after the name of the boot's step, and before any hint of the rules.
std::string blame_step(const ImpureOperation& operation, const BootRules& rules);

}  // namespace velocity
