#include "php/worker/script.h"

#include <tuple>

#include "core/base/text.h"
#include "php/cgi/launch.h"
#include "php/overrides/own_time_limit.h"
#include "php/request/request.h"
#include "php/request/request_log.h"
#include "php/sapi/retirement.h"
#include "php/warmup/boot/warm_boot.h"
#include "php/warmup/state/warm_state.h"

namespace velocity {
namespace {

// Empty when it does not fit.
std::string_view join_script_path(const ScriptRequest& message, PathBuffer& buffer) {
  const std::size_t bytes = message.script_root().size() + message.name_in_root().size();
  if (bytes >= buffer.size()) return "";
  char* out = std::ranges::copy(message.script_root(), buffer.data()).out;
  *std::ranges::copy(message.name_in_root(), out).out = '\0';
  return {buffer.data(), bytes};
}

std::string_view query_of(const ScriptRequest& message) {
  const std::string_view target =
      message.rewritten_query.empty() ? message.target : message.rewritten_query;
  const std::size_t mark = target.find('?');
  return target.substr(mark == std::string_view::npos ? target.size() : mark + 1);
}

// Finds the fields that PHP needs before the script starts. Returns the credentials, if any.
const char* read_fields(Request& request) {
  const char* authorization = nullptr;
  std::string_view fields = request.message.packed_fields;
  while (const auto field = take_field(fields)) {
    if (equals_ignoring_case(field->name, "cookie")) {
      if (request.cookie_fields++ == 0) request.cookie = field->value;
    } else if (equals_ignoring_case(field->name, "content-type")) {
      if (request.content_type.empty()) request.content_type = field->value;
    } else if (equals_ignoring_case(field->name, "authorization")) {
      if (authorization == nullptr) authorization = field->value.data();
    }
  }
  return authorization;
}

// As under mod_php, the script of an ErrorDocument begins with the error's.
int first_status(const ScriptRequest& message) {
  for (std::string_view packed = message.variables; const auto variable = take_field(packed);) {
    if (variable->name != "REDIRECT_STATUS") continue;
    const int status = parse_number<int>(variable->value).value_or(0);
    if (status >= 400 && status <= 599) return status;
  }
  return 200;
}

// PHP declares some of these texts writable, but only reads them.
void describe_to_php(Request& request) {
  php_handle_auth_data(read_fields(request));
  sapi_request_info& info = SG(request_info);
  info.request_method = request.message.method.data();
  info.query_string = const_cast<char*>(request.query.data());
  info.request_uri = const_cast<char*>(request.message.script_name.data());
  info.path_translated = const_cast<char*>(request.script_path.data());
  info.content_type = request.content_type.data();
  info.content_length = static_cast<zend_long>(request.message.body_bytes);
  SG(sapi_headers).http_response_code = first_status(request.message);
  EG(exit_status) = 0;
  // PHP would return to the directory that the last request left.
  SG(options) |= SAPI_OPTION_NO_CHDIR;
  SG(server_context) = &request;
}

void answer(int status, std::string_view body) {
  SG(sapi_headers).http_response_code = status;
  php_output_write(body.data(), body.size());
}

// For a script that OPcache holds, opening it would be most of the work. So that is done only
// ahead of a prepended file, which might put it out of reach.
bool reach_script(const char* path, zend_file_handle& script) {
  // The warnings name paths, and belong in the log alone.
  const auto displays_errors = std::exchange(PG(display_errors), 0);
  const int handled_errors = std::exchange(EG(user_error_handler_error_reporting), 0);
  zend_stream_init_filename(&script, path);
  script.primary_script = true;
  const bool has_prepended = PG(auto_prepend_file) != nullptr && *PG(auto_prepend_file) != '\0';
  const bool reached =
      has_prepended ? zend_stream_open(&script) == SUCCESS : php_check_open_basedir(path) == 0;
  EG(user_error_handler_error_reporting) = handled_errors;
  PG(display_errors) = displays_errors;
  return reached;
}

// The answers for one that cannot run are php-fpm's.
void execute(const Request& request, zend_file_handle& script) {
  request.worker.globals.restore();
  const char* path = request.script_path.data();
  const std::string_view directory =
      warm_directory().empty() ? script_directory(request) : warm_directory();
  PathBuffer buffer;
  if (::access(path, R_OK) != 0 || ::chdir(terminated_copy(directory, buffer)) != 0) {
    const int error = errno;
    log_request_error("cannot run {}: {}", request.script_path, std::strerror(error));
    return error == EACCES ? answer(403, "Access denied.\n") : answer(404, "File not found.\n");
  }
  if (!reach_script(path, script)) return answer(404, "No input file specified.\n");

  if (is_for_warm_callable(request)) return run_warm_callable();
  if (request.continues_boot) return warm_boot::resume();
  warm_boot::repeat_preload_if_discarded();
  php_execute_script(&script);
}

void execute_to_any_end(const Request& request) {
  zend_file_handle script{};
  finishes([&] { execute(request, script); });
  if (script.filename != nullptr) zend_destroy_file_handle(&script);
  // Where shutdown functions and destructors run, as under a php-fpm that the system started.
  std::ignore = ::chdir("/");
}

bool run_embedded(Request& request) {
  warm_boot::discard_unless_it_fits(request);
  request.continues_boot = warm_boot::is_suspended();
  describe_to_php(request);
  if (has_warm_state() ? !resume_warm_state(request) : php_request_startup() != SUCCESS) {
    SG(server_context) = nullptr;
    request.response.end_script("PHP could not start a request");
    return false;
  }
  // PHP's signal handlers are in place now. Checking them anew costs seven system calls.
  SIGG(reset) = false;
  publish_own_time_limit(request.response);
  execute_to_any_end(request);
  request.worker.globals.warn_of_objects();
  const bool has_shut_down = finishes([] { php_request_shutdown(nullptr); });
  SG(server_context) = nullptr;
  if (request.response.is_disowned()) ::_exit(EG(exit_status));
  if (request.signals) request.signals->restore();
  return settle_retirement(request, has_shut_down);
}

bool run_by_cgi(Request& request) {
  request.worker.cpu_timer.stop();  // The last script's may still run.
  publish_own_time_limit(request.response);
  request.worker.file_facts.forget();
  php_handle_auth_data(read_fields(request));
  CgiLaunch launch = describe_cgi_launch(request);
  sapi_request_info& info = SG(request_info);
  for (char** text : {&info.auth_user, &info.auth_password, &info.auth_digest}) {
    if (*text != nullptr) efree(std::exchange(*text, nullptr));
  }
  SG(server_context) = &request;  // For the log.
  const bool stays =
      run_cgi_program(std::move(launch), request.message, request.body_file, request.response);
  SG(server_context) = nullptr;
  return stays;
}

}  // namespace

bool run_script(const ScriptRequest& message, int body_file, Response& response,
                WorkerState& worker) {
  if (body_file < 0 && message.inline_body.size() != message.body_bytes) {
    response.refuse("a request's body did not reach the worker, which is out of descriptors");
    response.end_script("it is out of descriptors");
    return false;
  }

  PathBuffer path;
  Request request{.message = message,
                  .response = response,
                  .worker = worker,
                  .body_file = body_file,
                  .script_path = join_script_path(message, path),
                  .query = query_of(message)};
  if (worker.watchdog != nullptr) worker.watchdog->begin(message);
  const bool stays = message.by_cgi ? run_by_cgi(request) : run_embedded(request);
  if (worker.watchdog != nullptr) worker.watchdog->end();
  return stays;
}

}  // namespace velocity
