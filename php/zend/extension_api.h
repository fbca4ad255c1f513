// The parts of PHP that keep state which a warm-up touches.
#pragma once

#include "php/zend/api.h"

extern "C" {
#include <Zend/zend_extensions.h>
#include <Zend/zend_fibers.h>
#include <Zend/zend_observer.h>
#include <main/php_open_temporary_file.h>

#include <ext/pcre/php_pcre.h>
#include <ext/session/php_session.h>
#include <ext/standard/basic_functions.h>
#include <ext/standard/php_filestat.h>
}

#include <vector>

namespace velocity {

inline std::vector<zend_object*> live_objects() {
  std::vector<zend_object*> objects;
  const zend_objects_store& store = EG(objects_store);
  for (std::uint32_t handle = 1; handle < store.top; ++handle) {
    if (IS_OBJ_VALID(store.object_buckets[handle])) objects.push_back(store.object_buckets[handle]);
  }
  return objects;
}

}  // namespace velocity
