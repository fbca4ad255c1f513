// Loads into the warm state what requests have been seen to need.
#pragma once

#include "core/protocol/channel.h"
#include "core/protocol/zygote_config.h"

namespace velocity {

// In the zygote, after the warm-up's scripts.
Result<> load_lessons(const WarmupConfig& config, Channel& supervisor);

}  // namespace velocity
