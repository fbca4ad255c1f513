// Loads into the warm state what requests have been seen to need.
#pragma once

#include "core/protocol/channel.h"
#include "core/protocol/zygote_config.h"

namespace velocity {

// In the zygote, after the warm-up's scripts. A class that is not found, fails to load
// or does more than declare itself is reported to the supervisor, and leaves no trace in the warm
// state. The others become learned_classes.
Result<> load_lessons(const WarmupConfig& config, Channel& supervisor);

}  // namespace velocity
