// Starts PHP and ends it again, to learn whether it can start before a server is stopped for it.
#pragma once

#include "core/base/result.h"
#include "core/protocol/zygote_config.h"

namespace velocity {

Result<> try_starting_php(const ZygoteConfig& config);

}  // namespace velocity
