// Runs a boot in a throwaway process, up to its first impure operation, which it does not let
// happen. What it finds is the last checkpoint at which the boot held nothing that only one request
// would.
#pragma once

#include <functional>
#include <memory>

#include "core/base/result.h"
#include "php/warmup/tracing/checkpoint.h"
#include "php/warmup/trial/boot_rules.h"
#include "php/warmup/trial/seen_files.h"

namespace velocity {

struct Verdict {
  Checkpoint cut;
  bool is_whole = false;  // Nothing was impure before the rules' method, or the code, returned.
  control::Text<2048> culprit;         // See blame_step().
  control::Text<256> clock_constants;  // Defined as microtime(true), each followed by a space.
};

struct TrialResult {
  Verdict verdict;
  std::shared_ptr<const SeenFiles> seen;
};

// An error completes a sentence about the boot, as in attempt.h. 0 seconds set no limit.
Result<TrialResult> try_boot(const std::function<void()>& boot, const BootRules& rules,
                             double timeout_seconds);

}  // namespace velocity
