// The PHP extension "velocity": the functions and the class that a script finds under this server.
#pragma once

#include "php/zend/api.h"

namespace velocity {

zend_module_entry& extension();

}  // namespace velocity
