// Only a process of the workers' user gets the kernel's own answer, with groups and ACLs.
#pragma once

#include <functional>

#include "core/system/privileges.h"

namespace velocity {

// Runs `attempt` in a child with the rights of an instance, and returns its outcome.
Result<> try_as(const Identity& worker, const std::function<Result<>()>& attempt);

}  // namespace velocity
