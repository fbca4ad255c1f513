#include "php/connections/drivers/keeping.h"

#include <bit>

namespace velocity {

std::string_view calling_extension() {
  const zend_execute_data* call = EG(current_execute_data);
  if (call == nullptr || call->func == nullptr || ZEND_USER_CODE(call->func->type)) return {};
  const zend_module_entry* module = call->func->internal_function.module;
  return module != nullptr ? module->name : "";
}

bool KeyBuilder::add(const zval& value, int depth) {
  add(Z_TYPE(value));
  switch (Z_TYPE(value)) {
    case IS_NULL:
    case IS_FALSE:
    case IS_TRUE: return true;
    case IS_LONG: add(Z_LVAL(value)); return true;
    case IS_DOUBLE: add(std::bit_cast<std::uint64_t>(Z_DVAL(value))); return true;
    case IS_STRING: add(view_of(Z_STR(value))); return true;
    case IS_ARRAY: return add(*Z_ARR(value), depth);
    default: return false;
  }
}

bool KeyBuilder::add(HashTable& array, int depth) {
  constexpr int kDepthMax = 4;
  if (depth == kDepthMax) return false;
  add(zend_hash_num_elements(&array));
  zend_ulong index = 0;
  zend_string* name = nullptr;
  zval* value = nullptr;
  ZEND_HASH_FOREACH_KEY_VAL(&array, index, name, value) {
    name != nullptr ? add(view_of(name)) : add(~index);
    if (!add(*value, depth + 1)) return false;
  }
  ZEND_HASH_FOREACH_END();
  return true;
}

}  // namespace velocity
