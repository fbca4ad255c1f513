// Turns the settings' wishes into counts and CPUs, and checks them against the machine.
#pragma once

#include <vector>

#include "instances/shared/config/edge_config.h"
#include "instances/supervisor/sizing/fit.h"

namespace velocity {

// What automatic sizes go by.
struct Resources {
  std::uint64_t memory_bytes = 0;
  unsigned cores = 1;
  unsigned instances = 1;
};

struct InstanceLayout {
  Resources resources;
  std::vector<Placement> placements;  // One for each instance, or none.
};

// Settles --instances=auto and --pin. Logs nothing.
Result<InstanceLayout> place_instances(const ServerSettings& settings, const Machine& machine);

// The size that is given, or else the most that an automatic one can be.
unsigned largest_size(const PoolSettings& settings, const Resources& resources);

// Refuses a pool that has too many processes even by itself. What runs now may be the very server
// that it is to replace.
Result<> check_pool_alone(const PoolNeeds& needs, Machine machine);

// Checks a pool against the processes and the memory that are free now. With `may_ask`, an operator
// at a terminal must agree to one that looks too large for memory.
Result<> check_pool(const PoolNeeds& needs, const Machine& machine, std::uint64_t zygote_bytes,
                    bool may_ask);

// Whether a running pool may have `workers` in each instance, by the rules of a start. The
// settings' max_connections is the one in force.
Result<> check_resize(const PoolNeeds& running, unsigned workers, const TransportSettings& settings,
                      Machine machine, std::uint64_t zygote_bytes);

}  // namespace velocity
