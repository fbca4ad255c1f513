// The PHP request that ran the warm-up and never ends. Each worker's request continues it: a
// request starts only what depends on the visitor or on the kernel, and then ends as usual.
#pragma once

#include "core/base/result.h"
#include "php/request/request.h"

namespace velocity {

inline constexpr std::string_view kFrontController = "/index.php";

// In the zygote, around the warm-up's scripts. Neither bails out.
Result<> begin_warm_state(const std::string& document_root);
// `returned` is the script's result.
Result<> suspend_warm_state(zval* returned);

bool is_warming_up();
bool has_warm_state();

// Where requests begin. Empty unless a warm-up changed the working directory.
std::string_view warm_directory();

// In place of php_request_startup(), and like it never bails out.
[[nodiscard]] bool resume_warm_state(Request& request);

// Or else this, after which PHP is as it was before the warm-up. It never bails out.
void discard_warm_state();

// Whether the warm-up returned a callable, and the request is for the front controller.
bool is_for_warm_callable(const Request& request);
// In place of php_execute_script(). It may bail out.
void run_warm_callable();

}  // namespace velocity
