// Loads into the warm state what requests have been seen to need.
#pragma once

#include "core/protocol/channel.h"
#include "core/protocol/zygote_config.h"

namespace velocity {

// In the zygote, after the warm-up's scripts. A class that is gone, fails to load, does more than
// declare itself or may not be the one that requests get is reported to the supervisor, and leaves
// no trace in the warm state.
Result<> load_lessons(const WarmupConfig& config, Channel& supervisor);

}  // namespace velocity
