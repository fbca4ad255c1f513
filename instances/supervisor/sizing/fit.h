// Whether a pool fits the system's limits, and if not, which limit to raise and how.
#pragma once

#include "core/base/result.h"
#include "core/settings/settings.h"
#include "instances/supervisor/sizing/machine.h"

namespace velocity {

struct Fit {
  unsigned max_connections = 0;  // The setting, or fewer where descriptors are short.
  unsigned sockets_max = 0;      // Those of requests that wait for a worker included.
  std::vector<std::string> warnings;
};

// Here and below, a dynamic pool counts at its full size.
std::uint64_t pool_processes(const Settings& settings);
Result<Fit> fit_pool(const Settings& settings, const Machine& machine);

}  // namespace velocity
