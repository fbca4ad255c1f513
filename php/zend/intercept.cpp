#include "php/zend/intercept.h"

#include <zend_extensions.h>

#include <cassert>
#include <utility>

namespace velocity {
namespace {

// PHP copies this slot with the function, into closures and subclasses.
void*& original_handler(zend_internal_function& function) {
  static const int slot = zend_get_resource_handle("velocity");
  assert(slot >= 0);
  return function.reserved[slot];
}

void intercept_in(HashTable* functions, std::string_view name, zif_handler handler) {
  const bool is_prefix = name.ends_with('*');
  if (is_prefix) name.remove_suffix(1);
  zend_string* key = nullptr;
  void* entry = nullptr;
  ZEND_HASH_MAP_FOREACH_STR_KEY_PTR(functions, key, entry) {
    auto& function = *static_cast<zend_internal_function*>(entry);
    if (function.type != ZEND_INTERNAL_FUNCTION || function.handler == handler) continue;
    if (is_prefix ? view_of(key).starts_with(name) : view_of(key) == name) {
      original_handler(function) =
          reinterpret_cast<void*>(std::exchange(function.handler, handler));
    }
  }
  ZEND_HASH_FOREACH_END();
}

}  // namespace

void intercept(std::string_view name, zif_handler handler) {
  const std::size_t colons = name.find("::");
  if (colons == std::string_view::npos) return intercept_in(CG(function_table), name, handler);
  if (void* owner = zend_hash_str_find_ptr(CG(class_table), name.data(), colons)) {
    intercept_in(&static_cast<zend_class_entry*>(owner)->function_table, name.substr(colons + 2),
                 handler);
  }
}

void call_intercepted(INTERNAL_FUNCTION_PARAMETERS) {
  reinterpret_cast<zif_handler>(original_handler(EX(func)->internal_function))(execute_data,
                                                                               return_value);
}

}  // namespace velocity
