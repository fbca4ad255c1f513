#include "php/variables/variables.h"

#include <ext/filter/php_filter.h>
#include <ext/standard/basic_functions.h>

#include "php/variables/cgi_variables.h"
#include "php/zend/ini_entries.h"

namespace velocity {
namespace {

// FILTER_UNSAFE_RAW, which no installed header defines: `filter.default` leaves input alone.
constexpr zend_long kNoInputFilter = 0x0204;
// PHP itself adds the request time, the credentials and the arguments to $_SERVER.
constexpr std::uint32_t kLaterServerEntries = 7;

// Set once, in the zygote.
struct Prepared {
  HashTable environment;
  void (*import_environment)(zval* array);  // PHP's own, which reads `environ`.
  zend_filter_globals* filter;              // Null without that extension.
} prepared;

zend_array* variables_of(Request& request) {
  if (request.variables == nullptr) request.variables = make_cgi_variables(request);
  return request.variables;
}

// php-fpm shows it in $_SERVER alone.
bool is_php_self(std::string_view name) { return name == "PHP_SELF"; }

template <class Visitor>
void for_each_variable(Request& request, Visitor visit) {
  zend_string* name = nullptr;
  zval* value = nullptr;
  ZEND_HASH_MAP_FOREACH_STR_KEY_VAL(variables_of(request), name, value) { visit(name, value); }
  ZEND_HASH_FOREACH_END();
}

void add_shared(zval* array, zend_string* name, zval* value) {
  Z_TRY_ADDREF_P(value);
  zend_hash_update(Z_ARRVAL_P(array), name, value);
}

void add_process_environment(zval* array) {
  // Without a warm-up, the superglobals would be older than the boot's putenv().
  const Request* request = current_request();
  const bool is_before_boot =
      PG(during_request_startup) && request != nullptr && request->continues_boot;
  if (zend_hash_num_elements(&BG(putenv_ht)) > 0 && !is_before_boot)
    return prepared.import_environment(array);
  zend_hash_copy(Z_ARRVAL_P(array), &prepared.environment, nullptr);
}

bool filters_input() {
  return prepared.filter != nullptr && prepared.filter->default_filter != kNoInputFilter;
}

void add_filtered(int kind, zval* array, zend_string* name, zval* value) {
  char* text = Z_STRVAL_P(value);
  std::size_t bytes = Z_STRLEN_P(value);
  if (sapi_module.input_filter(kind, ZSTR_VAL(name), &text, bytes, &bytes) != 0) {
    php_register_variable_safe(ZSTR_VAL(name), text, bytes, array);
  }
}

// For $_ENV, and getenv() without a name.
void add_whole_environment(zval* array) {
  add_process_environment(array);
  Request* request = current_request();
  if (request == nullptr) return;
  const bool filters = array == &PG(http_globals)[TRACK_VARS_ENV] && filters_input();
  for_each_variable(*request, [&](zend_string* name, zval* value) {
    if (is_php_self(view_of(name))) return;
    filters ? add_filtered(PARSE_ENV, array, name, value) : add_shared(array, name, value);
  });
}

void remember_environment() {
  zend_hash_init(&prepared.environment, 0, nullptr, nullptr, true);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view rest = *entry;
    if (rest.find('=') == std::string_view::npos) continue;
    const std::string_view name = take_until(rest, '=');
    // PHP leaves out the names that it would have to mangle.
    if (name.empty() || name.find_first_of(" .[") != std::string_view::npos) continue;
    zval value;
    ZVAL_INTERNED_STR(&value, make_permanent_string(rest));
    zend_symtable_update(&prepared.environment, make_permanent_string(name), &value);
  }
}

}  // namespace

void prepare_variables(const ZygoteConfig& config) {
  prepare_cgi_variables(config);
  remember_environment();
  prepared.import_environment =
      std::exchange(php_import_environment_variables, add_whole_environment);
  php_load_environment_variables = add_whole_environment;
  // The extension exports its globals in no other way.
  if (const zend_ini_entry* entry = find_ini_entry("filter.default")) {
    prepared.filter = static_cast<zend_filter_globals*>(entry->mh_arg2);
  }
}

char* find_variable(Request& request, std::string_view name) {
  if (is_php_self(name)) return nullptr;
  zval* value = zend_hash_str_find(variables_of(request), name.data(), name.size());
  return value == nullptr ? nullptr : Z_STRVAL_P(value);
}

bool is_request_variable(Request& request, zend_string* name) {
  return zend_hash_exists(variables_of(request), name);
}

void fill_server_array(Request& request, zval* server) {
  zend_array* variables = variables_of(request);
  zend_hash_extend(Z_ARRVAL_P(server),
                   zend_hash_num_elements(&prepared.environment) +
                       zend_hash_num_elements(variables) + kLaterServerEntries,
                   false);
  add_process_environment(server);

  if (filters_input()) {
    return for_each_variable(request, [&](zend_string* name, zval* value) {
      add_filtered(PARSE_SERVER, server, name, value);
    });
  }
  for_each_variable(request,
                    [&](zend_string* name, zval* value) { add_shared(server, name, value); });
  // All that the input filter would do is keep a copy for filter_input(), one variable at a time.
  if (zend_filter_globals* filter = prepared.filter) {
    zval_ptr_dtor(&filter->server_array);
    GC_ADDREF(variables);
    ZVAL_ARR(&filter->server_array, variables);
  }
}

void add_request_headers(Request& request, zval* headers) {
  for_each_variable(request, [&](zend_string* name, zval* value) {
    sapi_add_request_header(ZSTR_VAL(name), static_cast<unsigned>(ZSTR_LEN(name)),
                            Z_STRVAL_P(value), static_cast<unsigned>(Z_STRLEN_P(value)), headers);
  });
}

void release_variables(Request& request) {
  if (request.variables != nullptr) zend_array_release(std::exchange(request.variables, nullptr));
}

}  // namespace velocity
