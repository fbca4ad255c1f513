// Reads the JSON bodies of the changes. An error says what is wrong, and quotes no value.
#pragma once

#include <optional>
#include <string>

#include "core/base/result.h"
#include "instances/exchange/exchange.h"

namespace velocity::admin {

Result<std::string> read_login(const RequestBody& body);
Result<std::uint32_t> read_resize(const RequestBody& body);
// A worker's index, or none for all.
Result<std::optional<std::uint32_t>> read_recycle(const RequestBody& body);

}  // namespace velocity::admin
