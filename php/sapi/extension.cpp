#include "php/sapi/extension.h"

#include <array>
#include <bit>

#include "php/cache/publish_function.h"
#include "php/cache/purge_function.h"
#include "php/request/interrupts.h"
#include "php/request/request.h"
#include "php/sapi/head.h"
#include "php/variables/variables.h"
#include "php/warmup/learning/note_taking.h"

namespace velocity {
namespace {

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(kReturnsBool, 0, 0, _IS_BOOL, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(kReturnsArray, 0, 0, IS_ARRAY, 0)
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(kTakesStatus, 0, 0, IS_LONG, 0)
ZEND_ARG_TYPE_INFO_WITH_DEFAULT_VALUE(0, status, IS_LONG, 0, "200")
ZEND_END_ARG_INFO()

ZEND_BEGIN_ARG_WITH_RETURN_TYPE_INFO_EX(kTakesReason, 0, 1, IS_VOID, 0)
ZEND_ARG_TYPE_INFO(0, reason, IS_STRING, 0)
ZEND_END_ARG_INFO()

ZEND_FUNCTION(fastcgi_finish_request) {
  ZEND_PARSE_PARAMETERS_NONE();
  Request* request = current_request();
  if (request == nullptr || request->response.has_ended()) RETURN_FALSE;
  php_output_end_all();
  sapi_send_headers();
  repeat_purges();
  request->response.end();
  RETURN_TRUE;
}

ZEND_FUNCTION(getallheaders) {
  ZEND_PARSE_PARAMETERS_NONE();
  array_init(return_value);
  if (Request* request = current_request()) add_request_headers(*request, return_value);
}

ZEND_FUNCTION(headers_send) {
  zend_long status = 200;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|l", &status) != SUCCESS) RETURN_THROWS();
  if (status < 100 || status == 101 || status > 999) {
    zend_argument_value_error(1, "must be from 100 to 999, and not 101");
    RETURN_THROWS();
  }
  Request* request = current_request();
  if (request == nullptr || SG(headers_sent) != 0) RETURN_LONG(0);

  if (status < 200) {
    send_interim_head(*request, static_cast<int>(status));
  } else {
    // This also drops a status line that names another status.
    if (ZEND_NUM_ARGS() > 0) sapi_header_op(SAPI_HEADER_SET_STATUS, std::bit_cast<void*>(status));
    status = SG(sapi_headers).http_response_code;
    sapi_send_headers();
    sapi_flush();
  }
  RETURN_LONG(status);
}

ZEND_METHOD(Q_WebServer_Pool, retireAfterResponse) {
  zend_string* reason = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &reason) != SUCCESS) RETURN_THROWS();
  Request* request = current_request();
  if (request == nullptr || !request->retirement_reason.empty()) return;
  request->retirement_reason = ZSTR_LEN(reason) == 0
                                   ? "the script asked for it"
                                   : view_of(reason).substr(0, kReportTextBytesMax);
}

zend_result end_request(int /*type*/, int /*module_number*/) {
  if (Request* request = current_request()) {
    request->worker.globals.save();
    send_notes(*request);
    repeat_purges();
    forget_purges();
  }
  return SUCCESS;
}

// PHP would go on to read the rest of the body, as if to clear a socket.
zend_result skip_unread_body() {
  SG(post_read) = 1;
  return SUCCESS;
}

// clang-format off
const std::array<zend_function_entry, 5> kFunctions{{
    ZEND_FE(fastcgi_finish_request, kReturnsBool)
    ZEND_FE(getallheaders, kReturnsArray)
    ZEND_FALIAS(apache_request_headers, getallheaders, kReturnsArray)
    ZEND_FE(headers_send, kTakesStatus)
    ZEND_FE_END
}};

const std::array<zend_function_entry, 2> kPoolMethods{{
    ZEND_ME(Q_WebServer_Pool, retireAfterResponse, kTakesReason, ZEND_ACC_PUBLIC | ZEND_ACC_STATIC)
    ZEND_FE_END
}};
// clang-format on

zend_result start_extension(int type, int /*module_number*/) {
  zend_class_entry pool;
  INIT_CLASS_ENTRY(pool, "Q_WebServer_Pool", kPoolMethods.data());
  zend_register_internal_class(&pool)->ce_flags |= ZEND_ACC_FINAL;
  install_interrupt_handler();
  if (zend_register_functions(nullptr, publish_functions(), nullptr, type) != SUCCESS)
    return FAILURE;
  return zend_register_functions(nullptr, purge_functions(), nullptr, type);
}

}  // namespace

zend_module_entry& extension() {
  static zend_module_entry entry{STANDARD_MODULE_HEADER,
                                 "velocity",
                                 kFunctions.data(),
                                 start_extension,
                                 /*module_shutdown_func=*/nullptr,
                                 /*request_startup_func=*/nullptr,
                                 end_request,
                                 /*info_func=*/nullptr,
                                 VELOCITY_VERSION,
                                 NO_MODULE_GLOBALS,
                                 skip_unread_body,
                                 STANDARD_MODULE_PROPERTIES_EX};
  return entry;
}

}  // namespace velocity
