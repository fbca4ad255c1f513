// Runs PHP code in the zygote, where every way of failing must become a message. The application's
// own exception handler never sees what is thrown. Nothing here bails out into its caller.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/base/result.h"
#include "php/zend/api.h"

namespace velocity {

// An error completes a sentence, as in "threw Exception in FILE:LINE: MESSAGE". After one whose
// code is kBailedOut, PHP can run no more.
inline constexpr int kBailedOut = ECANCELED;

Result<> attempt(const std::function<void()>& step);
// `script` is an absolute path, or the name of a ready one.
Result<> attempt_script(const std::string& script, zval* returned);
Result<> attempt_autoload(std::string_view class_name);

std::string describe_exception(zend_object* exception);

// For calling PHP code from outside any script. Without a calling frame, PHP makes an exception
// fatal at once, past any handler. It may bail out.
template <class Call>
void call_with_frame(Call call) {
  zend_function caller{ZEND_INTERNAL_FUNCTION};
  zend_execute_data frame{.func = &caller};
  EG(current_execute_data) = &frame;
  call();
  EG(current_execute_data) = nullptr;
}

}  // namespace velocity
