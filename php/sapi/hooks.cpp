#include "php/sapi/hooks.h"

#include <syslog.h>

#include <algorithm>

#include "php/connections/drivers/drivers.h"
#include "php/ini/local_ini.h"
#include "php/request/request.h"
#include "php/request/request_log.h"
#include "php/sapi/head.h"
#include "php/sapi/retirement.h"
#include "php/variables/variables.h"
#include "php/zend/series.h"

namespace velocity {
namespace {

int activate() {
  // A boot that is under way began with these values, and may have changed them since.
  const Request* request = current_request();
  if (request != nullptr && !request->continues_boot) apply_local_ini(*request);
  return SUCCESS;
}

// By now sessions are written and files closed, so the client's next request sees all that this
// one did. The rest of PHP's reset is off the client's clock.
int deactivate() {
  if (Request* request = current_request()) {
    return_persistent_connections();
    report_script_end(*request);
    release_variables(*request);
  }
  return SUCCESS;
}

std::size_t write_output(const char* bytes, std::size_t count) {
  Request* request = current_request();
  if (request == nullptr || request->response.write({bytes, count})) return count;
  php_handle_aborted_connection();
  return 0;
}

void flush_output(void* /*server_context*/) {
  Request* request = current_request();
  if (request == nullptr) return;
  if (kFlushSendsHeaders) sapi_send_headers();
  if (!request->response.flush()) php_handle_aborted_connection();
}

int send_head(sapi_headers_struct* /*headers*/) {
  if (Request* request = current_request()) write_final_head(*request);
  return SAPI_HEADER_SENT_SUCCESSFULLY;
}

std::size_t read_body(char* buffer, std::size_t capacity) {
  if (current_request() == nullptr) return 0;  // A warm-up has no body.
  Request& request = *current_request();
  const std::uint64_t offset = request.body_bytes_read;
  std::size_t count = std::min(capacity, request.message.body_bytes - offset);
  if (count == 0) return 0;

  if (request.body_file < 0) {
    request.message.inline_body.copy(buffer, count, offset);
  } else {
    const ssize_t got =
        TEMP_FAILURE_RETRY(::pread(request.body_file, buffer, count, static_cast<off_t>(offset)));
    if (got < 0) log_request_error("cannot read a request's body: {}", std::strerror(errno));
    count = std::max<ssize_t>(got, 0);
  }
  request.body_bytes_read += count;
  return count;
}

char* get_variable(const char* name, std::size_t name_bytes) {
  Request* request = current_request();
  return request == nullptr ? nullptr : find_variable(*request, {name, name_bytes});
}

char* read_cookies() {
  Request& request = *current_request();
  if (request.cookie_fields > 1) return find_variable(request, "HTTP_COOKIE");
  return const_cast<char*>(request.cookie.data());
}

void register_variables(zval* server) {
  if (Request* request = current_request()) fill_server_array(*request, server);
}

void log_message(const char* message, int priority) {
  auto level = log::Level::kInfo;
  if (priority == LOG_WARNING) level = log::Level::kWarning;
  if (priority >= LOG_EMERG && priority <= LOG_ERR) level = log::Level::kError;
  log_with_request_id(level, message);
}

}  // namespace

sapi_module_struct make_sapi() {
  sapi_module_struct sapi{};
  // OPcache turns itself off under a name that it does not know, and applications take "cli" and
  // "embed" for a console.
  sapi.name = const_cast<char*>("fpm-fcgi");
  sapi.pretty_name = const_cast<char*>("Velocity");
  sapi.activate = activate;
  sapi.deactivate = deactivate;
  sapi.ub_write = write_output;
  sapi.flush = flush_output;
  sapi.getenv = get_variable;
  sapi.sapi_error = zend_error;
  sapi.send_headers = send_head;
  sapi.read_post = read_body;
  sapi.read_cookies = read_cookies;
  sapi.register_server_variables = register_variables;
  sapi.log_message = log_message;
  return sapi;
}

}  // namespace velocity
