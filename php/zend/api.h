// PHP's headers, for the folders of php/ alone.
//
// PHP leaves a fatal error by longjmp, and almost any call into it can raise one. No frame between
// such a call and PHP's own catch may hold an object with a destructor.
#pragma once

extern "C" {
// php.h comes first: the others depend on it.
#include <php.h>
// The rest.
#include <SAPI.h>
#include <php_ini.h>
#include <php_main.h>
#include <php_variables.h>
}

#include <string_view>

// PHP's replacements would break the standard headers that follow.
#undef snprintf
#undef vsnprintf

namespace velocity {

inline std::string_view view_of(const zend_string* text) {
  return {ZSTR_VAL(text), ZSTR_LEN(text)};
}

// A string for the life of the process, which requests use without copying or counting.
inline zend_string* make_permanent_string(std::string_view text) {
  zend_string* made = zend_string_init(text.data(), text.size(), true);
  zend_string_hash_val(made);
  GC_ADD_FLAGS(made, IS_STR_INTERNED | IS_STR_PERMANENT);
  return made;
}

// False when `step` bailed out.
template <class Step>
bool finishes(const Step& step) {
  volatile bool finished = false;
  zend_first_try {
    step();
    finished = true;
  }
  zend_end_try();
  return finished;
}

}  // namespace velocity
