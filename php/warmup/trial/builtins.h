// Which of PHP's built-in functions are pure. One that is not known to be, is not.
#pragma once

#include <optional>

#include "php/warmup/trial/operation.h"
#include "php/zend/api.h"

namespace velocity {

// False if no call of it is impure by itself. The files that a call opens are judged elsewhere.
bool may_be_impure(const zend_function& function);

// Before the call is made.
std::optional<ImpureOperation> judge_builtin(const zend_execute_data* call);

// Whether all that an impure call does is put the time into a new object.
bool makes_date(const zend_function& function);

}  // namespace velocity
