// The extensions that PHP has loaded.
#pragma once

#include "php/zend/api.h"

namespace velocity {

// By its name in lower case. Null if it is not loaded.
inline zend_module_entry* find_extension(std::string_view name) {
  return static_cast<zend_module_entry*>(
      zend_hash_str_find_ptr(&module_registry, name.data(), name.size()));
}

}  // namespace velocity
