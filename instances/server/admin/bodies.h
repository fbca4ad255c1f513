// Reads the JSON bodies of the changes. An error says what is wrong, and quotes no value.
#pragma once

#include <optional>
#include <string>

#include "core/base/result.h"
#include "core/purge/purge.h"
#include "instances/server/exchange/exchange.h"

namespace velocity::admin {

Result<std::string> read_login(const RequestBody& body);

struct ResizeTarget {
  std::uint32_t workers;
  std::optional<std::string> application;
};
Result<ResizeTarget> read_resize(const RequestBody& body);

// At most one of the three. With none, it means all workers.
struct RecycleTarget {
  std::optional<std::uint32_t> pid;
  std::optional<std::uint32_t> index;
  std::optional<std::string> application;
};
Result<RecycleTarget> read_recycle(const RequestBody& body);

struct TaskTarget {
  std::string task;
  std::optional<std::string> application;
};
Result<TaskTarget> read_task(const RequestBody& body);

struct PurgeTarget {
  cache::Purges purges;  // All are valid. One of all, if the body names none.
  std::optional<std::string> application;
};
Result<PurgeTarget> read_purge(const RequestBody& body);

}  // namespace velocity::admin
