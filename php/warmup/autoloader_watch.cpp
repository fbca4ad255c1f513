#include "php/warmup/autoloader_watch.h"

#include "php/warmup/frames.h"
#include "php/warmup/php_extensions.h"
#include "php/warmup/trial/builtins.h"
#include "php/warmup/trial/engine_hooks.h"
#include "php/warmup/trial/taint.h"

namespace velocity {
namespace {

// Set once, in the throwaway process.
void (*tell_impurity)(const ImpureOperation&) = nullptr;

// With --apcu-autoloader, Composer remembers there what it found on the disk.
bool is_composer_cache(const zend_execute_data* call) {
  const zend_execute_data* caller = script_caller_of(call);
  return caller != nullptr &&
         is_named(*caller->func, "Composer\\Autoload\\ClassLoader::findFile") &&
         name_of(*call->func).starts_with("apcu_");
}

void watch_builtin(zend_execute_data* call, zval* result) {
  if (call->func->common.function_name != nullptr && !is_composer_cache(call)) {
    if (const auto read = taint::judge_arguments(call)) tell_impurity(*read);
    if (const auto operation = judge_builtin(call)) tell_impurity(*operation);
  }
  execute_internal(call, result);
}

int watch_opcode(zend_execute_data* frame) {
  if (const auto operation = taint::judge_opcode(frame)) tell_impurity(*operation);
  return ZEND_USER_OPCODE_DISPATCH;
}

void watch_request_objects() {
  const auto* request_class = static_cast<zend_class_entry*>(zend_hash_str_find_ptr_lc(
      EG(class_table), ZEND_STRL("Symfony\\Component\\HttpFoundation\\Request")));
  if (request_class == nullptr) return;
  for (zend_object* object : live_objects()) {
    if (instanceof_function(object->ce, request_class))
      taint::add_object(object, Impurity::kRequest);
  }
}

}  // namespace

void watch_autoloaders(void (*listener)(const ImpureOperation&)) {
  tell_impurity = listener;
  watch_request_objects();
  install_engine_hooks({
      .execute_script = execute_ex,
      .execute_builtin = watch_builtin,
      .before_socket =
          [] {
            tell_impurity({Impurity::kOutside, "it opens a socket"});
          },
      .opcodes = taint::reading_opcodes(),
      .before_opcode = watch_opcode,
  });
  taint::mark_superglobals();
}

}  // namespace velocity
