// A warmed state points into OPcache's shared memory, which a restart of the cache would reuse.
#pragma once

#include "core/base/result.h"

namespace velocity {

// Keeps OPcache from restarting for as long as this process or any fork of it lives. A restart
// that is asked for stays pending, until a new generation brings a cache of its own.
Result<> pin_opcache();

}  // namespace velocity
