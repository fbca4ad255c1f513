#include "php/warmup/state/warm_state.h"

#include <Zend/zend_exceptions.h>
#include <pthread.h>

#include <filesystem>

#include "core/base/log.h"
#include "php/rewind/chunks.h"
#include "php/variables/cgi_variables.h"
#include "php/variables/variables.h"
#include "php/warmup/execution/attempt.h"
#include "php/warmup/execution/script_steps.h"
#include "php/warmup/state/extensions.h"
#include "php/warmup/state/log_files.h"
#include "php/warmup/state/output_handlers.h"
#include "php/warmup/state/visitor_state.h"
#include "php/zend/extension_api.h"
#include "php/zend/ini_entries.h"
#include "php/zend/series.h"

namespace velocity {
namespace {

// Room in PHP's tables, so that a request that adds to one does not have to copy it.
constexpr std::uint32_t kSpareEntries = 256;

// Set once, in the zygote.
struct WarmState {
  bool exists = false;
  zval callable{};
  // Dotenv libraries keep settings in $_SERVER and $_ENV, which each request builds again. During
  // the warm-up these hold what it was given, and then what it has added or changed.
  zend_array* server = nullptr;
  zend_array* environment = nullptr;
  mode_t umask = 0;
  std::string directory;  // During the warm-up the first one, and then any other that it left.
  std::unique_ptr<SavedSignals> first_signals;
  SignalChanges signals;
  virtual_cwd_globals* paths = nullptr;
} warm;

std::string working_directory() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

// Or a program that the warm-up starts could not be told to end.
void unblock_signals_of_child() {
  if (is_warming_up()) unblock_signals();
}

void note_process_state() {
  warm.umask = ::umask(0);
  ::umask(warm.umask);
  const std::string directory = working_directory();
  warm.directory = directory == warm.directory ? "" : directory;
  warm.signals = SignalChanges{*std::exchange(warm.first_signals, nullptr)};
}

// The last shutdown has undone it.
void repeat_process_state(Request& request) {
  if (BG(umask) != -1) ::umask(warm.umask);
  // So that a signal that stays pending ends with the request.
  if (warm.signals.blocks_any()) request.signals = std::make_unique<SavedSignals>();
  warm.signals.repeat();
}

// PHP builds one when it compiles a use of it, and the warm-up's code is compiled already.
zend_array* superglobal(std::string_view name) {
  zend_is_auto_global_str(name.data(), name.size());
  zval* value = zend_hash_str_find_deref(&EG(symbol_table), name.data(), name.size());
  return value != nullptr && Z_TYPE_P(value) == IS_ARRAY ? Z_ARR_P(value) : zend_new_array(0);
}

zend_array* additions_to(zend_array* given, zend_array* now) {
  zend_array* additions = zend_new_array(0);
  zend_string* name = nullptr;
  zval* value = nullptr;
  ZEND_HASH_FOREACH_STR_KEY_VAL(now, name, value) {
    if (name == nullptr || is_request_time(view_of(name))) continue;
    ZVAL_DEREF(value);
    zval* before = zend_hash_find(given, name);
    if (before == nullptr || !zend_is_identical(before, value)) {
      zval_add_ref(zend_hash_add_new(additions, name, value));
    }
  }
  ZEND_HASH_FOREACH_END();
  return additions;
}

// What the request itself says wins.
void add_to(zend_array* array, zend_array* additions, Request& request) {
  zend_string* name = nullptr;
  zval* value = nullptr;
  ZEND_HASH_FOREACH_STR_KEY_VAL(additions, name, value) {
    if (!zend_hash_exists(array, name) || !is_request_variable(request, name)) {
      zval_add_ref(zend_hash_update(array, name, value));
    }
  }
  ZEND_HASH_FOREACH_END();
}

void keep_callable(zval* returned) {
  if (zend_is_callable(returned, 0, nullptr)) {
    ZVAL_COPY(&warm.callable, returned);
  } else if (Z_TYPE_P(returned) >= IS_STRING) {
    log::warning("the warm-up returned {} that is not callable, so the front controller runs",
                 Z_TYPE_P(returned) == IS_STRING ? "a string" : "an array or object");
  }
}

void end_output_and_sapi() {
  SG(request_info).no_headers = true;
  php_output_deactivate();
  sapi_deactivate();
}

// What is left undone here, each request would do again.
void tidy_up() {
  for (HashTable* table :
       {EG(class_table), EG(function_table), EG(zend_constants), &EG(included_files)}) {
    zend_hash_extend(table, table->nNumUsed + kSpareEntries, false);
  }
  php_clear_stat_cache(false, nullptr, 0);  // Or the last stat() would answer for ever.
  BG(page_uid) = -1;                        // Likewise for getlastmod() and its kin.
  zend_unset_timeout();
  EG(timeout_seconds) = INI_INT("max_execution_time");
  zend_memory_reset_peak_usage();
}

void start_output() {
  if (PG(expose_php) && SG(headers_sent) == 0)
    sapi_add_header(SAPI_PHP_VERSION_HEADER, sizeof SAPI_PHP_VERSION_HEADER - 1, true);
  if (PG(output_handler) != nullptr && *PG(output_handler) != '\0') {
    zval handler;
    ZVAL_STRING(&handler, PG(output_handler));
    php_output_start_user(&handler, 0, PHP_OUTPUT_HANDLER_STDFLAGS);
  } else if (PG(output_buffering) != 0) {
    php_output_start_user(nullptr, PG(output_buffering) > 1 ? PG(output_buffering) : 0,
                          PHP_OUTPUT_HANDLER_STDFLAGS);
  } else if (PG(implicit_flush)) {
    php_output_set_implicit_flush(1);
  }
}

void resume(Request& request) {
  repeat_process_state(request);
  resume_logs();
  PG(during_request_startup) = true;
  // A warning about the input, such as a body above post_max_size, is not the application's.
  const int handled_errors = std::exchange(EG(user_error_handler_error_reporting), 0);
  php_output_activate();
  sapi_activate();
  zend_set_timeout(PG(max_input_time) == -1 ? EG(timeout_seconds) : PG(max_input_time), true);
  // As PHP does: a cached path would let a link that has changed since lead outside.
  if (PG(open_basedir) != nullptr && *PG(open_basedir) != '\0') {
    warm.paths->realpath_cache_size_limit = 0;
  }
  start_output();

  php_hash_environment();
  add_to(superglobal("_SERVER"), warm.server, request);
  add_to(superglobal("_ENV"), warm.environment, request);
  superglobal("_REQUEST");

  resume_extensions();
  resume_output_handlers();
  EG(user_error_handler_error_reporting) = handled_errors;
  SG(sapi_started) = true;
}

}  // namespace

Result<> begin_warm_state(const std::string& document_root) {
  const bool starts_sessions = std::exchange(PS(auto_start), false);
  const bool started = php_request_startup() == SUCCESS;
  PS(auto_start) = starts_sessions;
  const bool prepared = started && finishes([&] {
                          PG(during_request_startup) = false;
                          zend_unset_timeout();  // It has a deadline of its own.
                          php_output_discard_all();
                          php_output_start_default();
                          zval server;
                          ZVAL_ARR(&server, superglobal("_SERVER"));
                          php_import_environment_variables(&server);
                          add_assoc_string(&server, "DOCUMENT_ROOT", document_root.c_str());
                          warm.server = zend_array_dup(Z_ARR(server));
                          warm.environment = zend_array_dup(superglobal("_ENV"));
                        });
  if (!prepared) return fail("PHP could not start a request for the warm-up");
  warm.directory = working_directory();
  warm.first_signals = std::make_unique<SavedSignals>();
  ::pthread_atfork(nullptr, nullptr, unblock_signals_of_child);
  return {};
}

Result<> suspend_warm_state(zval* returned) {
  // libphp exports them in no other way.
  warm.paths = static_cast<virtual_cwd_globals*>(find_ini_entry("realpath_cache_size")->mh_arg2);
  const Result<> suspended = attempt([&] {
    // These may still run the application's code: autoloaders, destructors and handlers.
    call_with_frame([&] {
      keep_callable(returned);
      drop_visitor_state();
      suspend_output_handlers();
      php_output_discard_all();
      zend_gc_collect_cycles();
    });
    if (EG(exception) != nullptr) return;
    warm.server = additions_to(warm.server, superglobal("_SERVER"));
    warm.environment = additions_to(warm.environment, superglobal("_ENV"));
    suspend_extensions();
    end_output_and_sapi();
    tidy_up();
  });
  if (!suspended) return fail("the warm-up {}", suspended.error().message);
  note_process_state();
  warm.exists = true;
  return {};
}

bool is_warming_up() { return warm.first_signals != nullptr; }

bool has_warm_state() { return warm.exists; }

std::string_view warm_directory() { return warm.directory; }

bool resume_warm_state(Request& request) {
  return finishes([&] { resume(request); });
}

bool is_for_warm_callable(const Request& request) {
  return !Z_ISUNDEF(warm.callable) && request.message.script_name == kFrontController;
}

void run_warm_callable() {
  begin_script();
  if (!run_included(PG(auto_prepend_file))) return;

  zval result;
  call_with_frame(
      [&] { call_user_function(nullptr, nullptr, &warm.callable, &result, 0, nullptr); });
  zval_ptr_dtor(&result);
  if (EG(exception) != nullptr && !Z_ISUNDEF(EG(user_exception_handler)))
    zend_user_exception_handler();
  if (!report_uncaught_exception()) run_included(PG(auto_append_file));
}

// A request of nobody's ends the warm-up's, without any of the application's code.
void discard_warm_state() {
  warm.exists = false;  // So that this shutdown is a whole one.
  finishes([] {
    PS(auto_start) = false;
    php_output_activate();
    sapi_activate();
    SG(request_info).no_headers = true;
    resume_extensions();
    php_free_shutdown_functions();
    zend_objects_store_mark_destructed(&EG(objects_store));
    php_request_shutdown(nullptr);
    // The heap keeps its handlers in a block of its own, which it has just freed.
    if (zend_mm_get_storage(zend_mm_get_heap()) != nullptr) chunks::install();
    PS(auto_start) = is_ini_on("session.auto_start");
  });
  warm.directory.clear();
}

}  // namespace velocity
