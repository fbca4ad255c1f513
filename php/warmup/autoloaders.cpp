#include "php/warmup/autoloaders.h"

#include <Zend/zend_interfaces.h>

#include <optional>

#include "php/sapi/intercept.h"
#include "php/warmup/frames.h"

namespace velocity {
namespace {

std::optional<Autoloaders> known_autoloaders;

void forget_autoloaders(INTERNAL_FUNCTION_PARAMETERS) {
  call_intercepted(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  known_autoloaders.reset();
}

// A subclass may find files in a way of its own.
bool is_composer(const zend_fcall_info_cache& call) {
  return call.object != nullptr && call.object->ce == call.function_handler->common.scope &&
         is_named(*call.function_handler, "Composer\\Autoload\\ClassLoader::loadClass");
}

Autoloaders list_autoloaders() {
  zval callables;  // Never freed, so that an autoloader outlives a call in which it unregisters.
  zend_call_method_with_0_params(nullptr, nullptr, nullptr, "spl_autoload_functions", &callables);
  if (Z_TYPE(callables) != IS_ARRAY) return nullptr;
  auto list = std::make_shared<std::vector<Autoloader>>();
  zval* callable = nullptr;
  ZEND_HASH_FOREACH_VAL(Z_ARRVAL(callables), callable) {
    zend_fcall_info_cache call;
    if (!zend_is_callable_ex(callable, nullptr, 0, nullptr, &call, nullptr)) return nullptr;
    if ((call.function_handler->common.fn_flags & ZEND_ACC_CALL_VIA_TRAMPOLINE) != 0) {
      zend_release_fcall_info_cache(&call);
      return nullptr;
    }
    list->push_back({call, is_composer(call)});
  }
  ZEND_HASH_FOREACH_END();
  return list;
}

}  // namespace

void Autoloader::load(zend_string* class_name) const {
  zval name;
  ZVAL_STR(&name, class_name);
  zend_call_known_function(call.function_handler, call.object, call.called_scope, nullptr, 1, &name,
                           nullptr);
}

zend_string* Autoloader::find_file(zend_string* class_name) const {
  zval name;
  zval file;
  ZVAL_STR(&name, class_name);
  zend_call_method_with_1_params(call.object, nullptr, nullptr, "findfile", &file, &name);
  zend_string* path = Z_TYPE(file) == IS_STRING ? zend_resolve_path(Z_STR(file)) : nullptr;
  zval_ptr_dtor(&file);
  return path;
}

void observe_autoloaders() {
  intercept("spl_autoload_register", forget_autoloaders);
  intercept("spl_autoload_unregister", forget_autoloaders);
}

Autoloaders current_autoloaders() {
  if (!known_autoloaders) known_autoloaders = list_autoloaders();
  return *known_autoloaders;
}

}  // namespace velocity
