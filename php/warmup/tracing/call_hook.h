// Shows calls of chosen built-in functions to listeners during the warm-up. Unlike the engine's
// own hooks it changes nothing in compiled code, which OPcache would keep for the workers.
#pragma once

#include <functional>

#include "php/zend/api.h"

namespace velocity {

using CallListener = void (*)(zend_execute_data* call);

// A listener runs before the function, and also hears the calls that other listeners chose.
void hook_calls(const std::function<bool(const zend_function&)>& is_chosen, CallListener listener);
void unhook_calls();

}  // namespace velocity
