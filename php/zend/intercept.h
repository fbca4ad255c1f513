// Puts a handler of ours in front of one of PHP's functions or methods. Other calls pay nothing.
#pragma once

#include <string_view>

#include "php/zend/api.h"

namespace velocity {

// Once PHP has started, and once a name: "touch" or "pdo::__construct", in lower case. A last '*'
// stands for any ending. What this PHP lacks is passed over.
void intercept(std::string_view name, zif_handler handler);

// For such a handler.
void call_intercepted(INTERNAL_FUNCTION_PARAMETERS);

// Null when the call has fewer. They count from 1.
inline const zval* argument(zend_execute_data* call, std::uint32_t number) {
  return number <= ZEND_CALL_NUM_ARGS(call) ? ZEND_CALL_ARG(call, number) : nullptr;
}

}  // namespace velocity
