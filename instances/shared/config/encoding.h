// Turns what instances are told into bytes, and back. Equal configurations give equal bytes.
#pragma once

#include <string>
#include <string_view>

#include "core/base/result.h"
#include "instances/shared/config/edge_config.h"
#include "instances/shared/config/release_config.h"

namespace velocity {

// For EdgeConfig, EdgeApplication, InstanceStart, ReleaseConfig and ClusterConfig.
template <class Config>
std::string encode_config(const Config& config);

template <class Config>
Result<Config> decode_config(std::string_view bytes);

}  // namespace velocity
