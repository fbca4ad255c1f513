// velocity_cache_purge(), for workers and for the extension that other PHP programs load.
#pragma once

#include "php/zend/api.h"

namespace velocity {

// Ends in the usual empty entry.
const zend_function_entry* purge_functions();

// Before a worker's response ends. A script may have purged inside a transaction, and a page that
// was made before the commit would show the old state for all its life.
void repeat_purges();
// At the end of each request.
void forget_purges();

}  // namespace velocity
