// Turns the settings' wishes into counts and CPUs, in two steps: before PHP has started, and after.
#pragma once

#include "core/base/result.h"
#include "instances/shared/config/instance_config.h"
#include "instances/supervisor/sizing/machine.h"

namespace velocity {

// Settles --instances=auto and --pin, and refuses a given size that could never fit. Logs nothing.
Result<> place_instances(InstanceConfig& config, Machine machine);

// Settles the number of workers, and checks it against what is free now. With `may_ask`, an
// operator at a terminal must agree to a pool that looks too large for memory.
// Returns the reason for an automatic size, or "".
Result<std::string> size_pool(Settings& settings, const Machine& machine,
                              std::uint64_t zygote_bytes, bool may_ask);

// Whether the running pools may have `workers` each, by the rules of a start.
Result<> check_resize(const Settings& running, unsigned workers, Machine machine,
                      std::uint64_t zygote_bytes);

}  // namespace velocity
