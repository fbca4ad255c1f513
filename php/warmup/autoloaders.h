// PHP's list of autoloaders, in a form that lets the server ask them one by one.
#pragma once

#include <memory>
#include <vector>

#include "php/sapi/api.h"

namespace velocity {

struct Autoloader {
  zend_fcall_info_cache call;
  bool is_composer = false;

  void load(zend_string* class_name) const;
  // Only for Composer's. The real path of the file that it would include, or null.
  [[nodiscard]] zend_string* find_file(zend_string* class_name) const;
};

using Autoloaders = std::shared_ptr<const std::vector<Autoloader>>;

// In the zygote, before any script is compiled.
void observe_autoloaders();

// The same list until a script adds or removes one. Null if one is a private or a magic method,
// which only PHP can call.
Autoloaders current_autoloaders();

}  // namespace velocity
