// Whether a file may run once, in the warm-up, in place of in each request that autoloads its
// class.
#pragma once

#include <string_view>

#include "core/base/result.h"
#include "php/zend/api.h"

namespace velocity {

// Passes a file that declares `class_name` and does nothing else that a request could notice. It
// may load other files, which need the same check. An error completes a sentence about the class.
Result<> check_class_file(zend_ast* statements, std::string_view path, std::string_view class_name);

}  // namespace velocity
