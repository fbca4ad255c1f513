// Has two visitors ask for a page in classic and in rewind mode, several times.
#pragma once

#include "instances/cli/trial/comparison.h"
#include "instances/cli/trial/trial_zygote.h"

namespace velocity::trial {

// Each mode answers from one new worker, which is replaced only if it retires.
Result<std::vector<Round>> visit(Zygote& classic, Zygote& rewind, const Question& question,
                                 Duration patience);

}  // namespace velocity::trial
