#include "php/cache/wordpress.h"

#include <utility>

#include "php/zend/api.h"

namespace velocity {
namespace {

#include "wordpress_scripts.inc"

// Set once.
struct WordPressHook {
  zif_handler register_shutdown_function = nullptr;
  WordPressRole role = WordPressRole::kPurges;
} wordpress_hook;

bool has_function(std::string_view name) {
  return zend_hash_str_exists(EG(function_table), name.data(), name.size());
}

// wp-settings.php makes this call when hooks and the database are ready, and before any plugin.
bool is_wordpress_starting(zend_execute_data* call) {
  const zval* callback = ZEND_CALL_NUM_ARGS(call) == 1 ? ZEND_CALL_ARG(call, 1) : nullptr;
  return callback != nullptr && Z_TYPE_P(callback) == IS_STRING &&
         view_of(Z_STR_P(callback)) == "shutdown_action_hook" && has_function("add_filter") &&
         has_function("velocity_cache_purge") &&
         !zend_hash_str_exists(EG(class_table), ZEND_STRL("velocity\\wordpress\\changes"));
}

void evaluate(std::string_view script, const char* name) {
  script.remove_prefix(std::string_view{"<?php"}.size());
  if (EG(exception) == nullptr) zend_eval_stringl(script.data(), script.size(), nullptr, name);
}

void watch_for_wordpress(INTERNAL_FUNCTION_PARAMETERS) {
  wordpress_hook.register_shutdown_function(execute_data, return_value);
  if (!is_wordpress_starting(execute_data)) return;
  evaluate(kWordPressChanges, "velocity/wordpress_changes.php");
  const char* method = SG(request_info).request_method;
  if (wordpress_hook.role == WordPressRole::kPurgesAndMarksPages && method != nullptr &&
      std::string_view{method} == "GET") {
    evaluate(kWordPressPage, "velocity/wordpress_page.php");
  }
}

}  // namespace

void await_wordpress(WordPressRole role) {
  auto* function = static_cast<zend_internal_function*>(
      zend_hash_str_find_ptr(CG(function_table), ZEND_STRL("register_shutdown_function")));
  if (function != nullptr)
    wordpress_hook = {std::exchange(function->handler, watch_for_wordpress), role};
}

}  // namespace velocity
