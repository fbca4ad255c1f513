#include "php/warmup/execution/script_steps.h"

#include "php/zend/api.h"

extern "C" {
#include <Zend/zend_exceptions.h>
}

namespace velocity {

void begin_script() {
  PG(during_request_startup) = false;
  if (PG(max_input_time) != -1) zend_set_timeout(INI_INT("max_execution_time"), false);
}

bool run_included(const char* path) {
  if (path == nullptr || *path == '\0') return true;
  zend_file_handle file;
  zend_stream_init_filename(&file, path);
  const bool ran = zend_execute_scripts(ZEND_REQUIRE, nullptr, 1, &file) == SUCCESS;
  zend_destroy_file_handle(&file);
  return ran;
}

bool report_uncaught_exception() {
  if (EG(exception) == nullptr) return false;
  zend_exception_error(EG(exception), E_ERROR);
  return true;
}

}  // namespace velocity
