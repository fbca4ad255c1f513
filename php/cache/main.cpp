// velocity-php.so: the extension by which command-line PHP and php-cgi purge and publish.
#include "php/cache/publish_function.h"
#include "php/cache/purge_function.h"
#include "php/cache/wordpress.h"

namespace {

zend_result start_module(int type, int /*module_number*/) {
  velocity::await_wordpress(velocity::WordPressRole::kPurges);
  return zend_register_functions(nullptr, velocity::publish_functions(), nullptr, type);
}

zend_module_entry make_module(const char* name, const zend_function_entry* functions,
                              decltype(&start_module) start) {
  return {STANDARD_MODULE_HEADER,
          name,
          functions,
          start,
          /*module_shutdown_func=*/nullptr,
          /*request_startup_func=*/nullptr,
          /*request_shutdown_func=*/nullptr,
          /*info_func=*/nullptr,
          VELOCITY_VERSION,
          STANDARD_MODULE_PROPERTIES};
}

}  // namespace

// A job is given it on its command line, though a php.ini may load it too. PHP would warn of that.
extern "C" ZEND_DLEXPORT zend_module_entry* get_module() {
  static zend_module_entry module =
      make_module("velocity", velocity::purge_functions(), start_module);
  static zend_module_entry duplicate = make_module("velocity_duplicate", nullptr, nullptr);
  return zend_hash_str_exists(&module_registry, ZEND_STRL("velocity")) ? &duplicate : &module;
}
