// Estimates what the rest of a boot costs each request, by running it in a throwaway process.
#pragma once

#include <functional>

#include "core/base/result.h"
#include "core/base/units.h"
#include "php/warmup/tracing/checkpoint.h"
#include "php/warmup/trial/boot_rules.h"
#include "php/warmup/trial/seen_files.h"

namespace velocity {

// The processor time from `cut` to the boot's end, without that of loading classes and compiling.
// A step is abandoned where it would use outside state, so that the estimate has no side effect.
Result<Duration> time_rest_of_boot(const std::function<void()>& boot, const BootRules& rules,
                                   const Checkpoint& cut, const SeenFiles& seen);

}  // namespace velocity
