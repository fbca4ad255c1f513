// The parts of PHP that keep state which a warm-up touches.
#pragma once

#include "php/sapi/api.h"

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

#include <ranges>
#include <span>

namespace velocity {

// Valid until PHP makes another object.
inline auto live_objects() {
  const zend_objects_store& store = EG(objects_store);
  return std::span{store.object_buckets, store.top}.subspan(1) |
         std::views::filter([](const zend_object* object) { return IS_OBJ_VALID(object); });
}

}  // namespace velocity
