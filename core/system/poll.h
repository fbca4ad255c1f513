// Waiting for one descriptor, outside an event loop.
#pragma once

#include "core/base/units.h"

namespace velocity {

// False if it is not ready by the deadline, which may be kNever or have passed. One that would fail
// at once is ready.
[[nodiscard]] bool wait_until_readable(int descriptor, Time deadline);
[[nodiscard]] bool wait_until_writable(int descriptor, Time deadline);

}  // namespace velocity
