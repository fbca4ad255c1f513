// A worker that is killed inside APCu leaves it locked for good, and every later use of it hangs.
#pragma once

#include "core/system/privileges.h"

namespace velocity {

// Once PHP has started. Tries APCu's locks for two seconds, in a child that runs as `identity`.
bool is_apcu_locked(const Identity& identity);

}  // namespace velocity
