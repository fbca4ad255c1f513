// Reads the JSON bodies of the changes. An error says what is wrong, and quotes no value.
#pragma once

#include <optional>
#include <string>

#include "core/base/result.h"
#include "instances/server/exchange/exchange.h"

namespace velocity::admin {

Result<std::string> read_login(const RequestBody& body);
Result<std::uint32_t> read_resize(const RequestBody& body);

// At most one of the two. With neither, it means all workers.
struct RecycleTarget {
  std::optional<std::uint32_t> pid;
  std::optional<std::uint32_t> index;
};
Result<RecycleTarget> read_recycle(const RequestBody& body);

}  // namespace velocity::admin
