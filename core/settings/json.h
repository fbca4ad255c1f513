#pragma once

#include <string_view>

#include "core/base/result.h"
#include "core/settings/value.h"

namespace velocity::settings {

inline constexpr std::size_t kJsonDepthMax = 64;

// Comments are allowed. An error names the line and the column.
Result<Value> parse_json(std::string_view text);

}  // namespace velocity::settings
