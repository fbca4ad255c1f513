// Finds, in a throwaway process, what an autoloader does that another request might do otherwise.
#pragma once

#include "php/warmup/trial/operation.h"

namespace velocity {

// From now on, `listener` is called before each impure operation, and no file comes from OPcache.
void watch_autoloaders(void (*listener)(const ImpureOperation&));

}  // namespace velocity
