// velocity_publish(), for workers and for the extension that other PHP programs load.
#pragma once

#include "php/zend/api.h"

namespace velocity {

// Ends in the usual empty entry.
const zend_function_entry* publish_functions();

}  // namespace velocity
