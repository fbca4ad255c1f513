// Tells from an autoloader's code whether it does the same in every request.
#pragma once

#include "php/zend/api.h"

namespace velocity {

// Whether the function only works out a path from its argument and its own variables, and includes
// that. So it uses no global, property or other code that a request could have changed.
bool is_stateless_autoloader(const zend_function& function);

}  // namespace velocity
