// Keeps learned classes linked and ready, but undeclared. A request gets one only at the moment
// when its autoloader would have included its file, so it can still declare the name in any other
// way.
#pragma once

#include <vector>

#include "php/zend/api.h"

namespace velocity::learned_classes {

// What happened while one class was autoloaded, apart from the classes that it needed.
struct Load {
  std::size_t rank = 0;  // Of its autoloader. Those before that one passed it over.
  std::vector<zend_string*> files;
  // The classes that it asked for in vain. Other autoloaders may have them, often as aliases.
  std::vector<zend_string*> missing_classes;
};

// In the zygote, for a class that has just been declared for `name`.
void add(zend_string* name, zend_class_entry* type, Load load);

// Takes them out of PHP's tables of classes and of included files.
void undeclare();

// From now on, autoloading declares them. It goes in front of any other hook on autoloading.
void serve();

}  // namespace velocity::learned_classes
