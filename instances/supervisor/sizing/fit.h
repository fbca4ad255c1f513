// Whether a pool fits the system's limits, and if not, which limit to raise and how.
#pragma once

#include "core/base/result.h"
#include "core/protocol/control.h"
#include "core/settings/server.h"
#include "instances/supervisor/sizing/machine.h"

namespace velocity {

struct Fit {
  unsigned max_connections = 0;     // The setting, or fewer where descriptors are short.
  unsigned sockets_max = 0;         // Those of requests that wait for a worker included.
  unsigned max_subscribers = 0;     // The setting, or fewer likewise.
  unsigned client_descriptors = 0;  // For the sockets of all these together.
  // Whether an instance can hold a release's pool beside that of its successor.
  bool has_room_for_deploy = false;
  std::vector<std::string> warnings;

  [[nodiscard]] control::Capacity capacity() const {
    return {max_connections, sockets_max, max_subscribers, client_descriptors};
  }
};

// A dynamic pool counts at its full size.
struct PoolNeeds {
  unsigned instances = 1;
  unsigned workers = 0;  // For each instance.
  bool zygote = true;
  bool isolates = false;     // Instances hold descriptors of the applications' directories.
  unsigned access_logs = 0;  // Of applications, which an instance opens as it needs them.
  bool proxies = false;      // A rule sends requests to another server.

  [[nodiscard]] std::uint64_t processes() const;
};

// The limits of each instance: descriptors and mappings.
Result<Fit> fit_instance(const PoolNeeds& needs, const TransportSettings& settings,
                         const Machine& machine);
// Returns warnings.
Result<std::vector<std::string>> fit_processes(const PoolNeeds& needs, const Machine& machine);

}  // namespace velocity
