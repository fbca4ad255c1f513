// Keeps learned classes linked and ready, but undeclared. A request gets one only at the moment
// when its autoloader would have included its file, so it can still declare the name in any other
// way.
#pragma once

#include "php/sapi/api.h"

namespace velocity::learned_classes {

// In the zygote, for a class that the autoloader of that rank has just declared for `name`.
void add(zend_string* name, zend_class_entry* type, std::size_t rank);

// Takes them out of PHP's tables of classes and of included files.
void undeclare();

// From now on, autoloading declares them. It goes in front of any other hook on autoloading.
void serve();

}  // namespace velocity::learned_classes
