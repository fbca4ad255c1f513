#include "php/variables/cgi_variables.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/http/request_id.h"
#include "php/ini/server_name.h"
#include "php/variables/root_htaccess.h"

namespace velocity {
namespace {

// Room for the variables below and a browser's headers.
constexpr std::uint32_t kUsualVariables = 64;

zend_string* text(std::string_view value) {
  return zend_string_init_fast(value.data(), value.size());
}

zend_string* joined(std::string_view first, std::string_view second) {
  return zend_string_concat2(first.data(), first.size(), second.data(), second.size());
}

zend_string* number(std::uint64_t value) { return zend_ulong_to_str(value); }

// A Unix socket has none.
zend_string* port(std::uint16_t value) { return value == 0 ? text("") : number(value); }

zend_string* lower_case(std::string_view value) {
  zend_string* lower = zend_string_alloc(value.size(), false);
  zend_str_tolower_copy(ZSTR_VAL(lower), value.data(), value.size());
  return lower;
}

zend_string* basic_auth_user() {
  const char* user = SG(request_info).auth_user;
  return text(user == nullptr ? "" : user);
}

std::vector<bool> sites_with_redirect_url;  // Set once, in the zygote.

// Apache sets it after a rewrite. Without it, Exponential puts /index.php into every link.
zend_string* redirect_url(const Request& request) {
  const ScriptRequest& message = request.message;
  if (message.site >= sites_with_redirect_url.size() || !sites_with_redirect_url[message.site]) {
    return nullptr;
  }
  const std::string_view path = message.target.substr(0, message.target.find('?'));
  return path.starts_with(message.script_name) ? nullptr : text(path);
}

struct Variable {
  std::string_view name;
  zend_string* (*value)(const Request& request);  // Null leaves the variable out.
};

using R = const Request&;
constexpr std::array kVariables = std::to_array<Variable>({
    {"CONTENT_LENGTH",
     [](R r) { return r.message.has_body ? number(r.message.body_bytes) : text(""); }},
    {"CONTENT_TYPE", [](R r) { return text(r.content_type); }},
    {"DOCUMENT_ROOT", [](R r) { return text(r.message.document_root); }},
    {"DOCUMENT_URI", [](R r) { return text(r.message.script_name); }},
    {"FCGI_ROLE", [](R) { return text("RESPONDER"); }},
    {"GATEWAY_INTERFACE", [](R) { return text("CGI/1.1"); }},
    {"HTTPS", [](R r) { return r.message.secure ? text("on") : nullptr; }},
    {"HTTP_X_REQUEST_ID",
     [](R r) { return r.message.request_id.empty() ? nullptr : text(r.message.request_id); }},
    {"PATH_INFO", [](R r) { return text(r.message.path_info); }},
    {"PHP_SELF", [](R r) { return joined(r.message.script_name, r.message.path_info); }},
    {"QUERY_STRING", [](R r) { return text(r.query); }},
    {"REDIRECT_STATUS", [](R) { return text("200"); }},
    {"REDIRECT_URL", redirect_url},
    {"REMOTE_ADDR", [](R r) { return text(r.message.remote_address); }},
    {"REMOTE_PORT", [](R r) { return port(r.message.remote_port); }},
    {"REMOTE_USER", [](R) { return basic_auth_user(); }},
    {"REQUEST_METHOD", [](R r) { return text(r.message.method); }},
    {"REQUEST_SCHEME", [](R r) { return text(r.message.secure ? "https" : "http"); }},
    {"REQUEST_URI", [](R r) { return text(r.message.target); }},
    {"SCRIPT_FILENAME", [](R r) { return text(r.script_path); }},
    {"SCRIPT_NAME", [](R r) { return text(r.message.script_name); }},
    {"SERVER_ADDR", [](R r) { return text(r.message.server_address); }},
    {"SERVER_NAME", [](R r) { return lower_case(server_name(r.message)); }},
    {"SERVER_PORT", [](R r) { return port(r.message.server_port); }},
    {"SERVER_PROTOCOL", [](R r) { return text(r.message.protocol); }},
    // By that word WordPress and its plugins know that URLs are rewritten, whatever files there
    // are.
    {"SERVER_SOFTWARE", [](R) { return text("velocity/" VELOCITY_VERSION " (like nginx)"); }},
});

std::array<zend_string*, kVariables.size()> permanent_names;
decltype(ZygoteConfig::host_variables) host_variables;  // Set once, in the zygote.

// Any other character could make two names one variable, as in X_Real_IP and X-Real-IP. And
// programs take HTTP_PROXY for their own setting. The request's id has been checked and added.
bool may_become_variable(std::string_view field_name) {
  const auto is_plain = [](char c) {
    return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '-';
  };
  return std::ranges::all_of(field_name, is_plain) && !equals_ignoring_case(field_name, "proxy") &&
         !equals_ignoring_case(field_name, kRequestIdField);
}

zend_string* variable_name(std::string_view field_name) {
  zend_string* name = joined("HTTP_", field_name);
  for (char& c : std::span{ZSTR_VAL(name), ZSTR_LEN(name)}.last(field_name.size())) {
    c = c == '-' ? '_' : static_cast<char>(zend_toupper_ascii(c));
  }
  return name;
}

// In place, so that thousands of repeats stay cheap.
void append_repeat(zval* value, Field field) {
  const std::string_view separator = equals_ignoring_case(field.name, "cookie") ? "; " : ", ";
  const std::size_t old_bytes = Z_STRLEN_P(value);
  zend_string* longer =
      zend_string_extend(Z_STR_P(value), old_bytes + separator.size() + field.value.size(), false);
  char* out = std::ranges::copy(separator, ZSTR_VAL(longer) + old_bytes).out;
  *std::ranges::copy(field.value, out).out = '\0';
  ZVAL_NEW_STR(value, longer);
}

void add_field(zend_array* variables, Field field) {
  zend_string* name = variable_name(field.name);
  zval* value = zend_hash_lookup(variables, name);
  zend_string_release(name);
  if (Z_TYPE_P(value) == IS_NULL) {
    ZVAL_STR(value, text(field.value));
  } else {
    append_repeat(value, field);
  }
}

// As over the server's own, what the request says wins.
void add_unless_set(zend_array* variables, Field variable) {
  if (zend_hash_str_exists(variables, variable.name.data(), variable.name.size())) return;
  zval value;
  ZVAL_STR(&value, text(variable.value));
  zend_hash_str_add_new(variables, variable.name.data(), variable.name.size(), &value);
}

// In the environment of a program, a name such as PHPRC or LD_PRELOAD would lift the admin values.
bool is_harmless_to_cgi(std::string_view name) {
  return name.starts_with("REDIRECT_") || name.starts_with("HTTP") || name == "AUTH_TYPE";
}

void add_htaccess_variables(zend_array* variables, const Request& request) {
  bool is_rewritten = false;
  bool is_error = false;
  for (std::string_view packed = request.message.variables;
       const auto field = take_field(packed);) {
    const std::string_view name = field->name;
    if (name == "REMOTE_USER" && field->value.empty()) {  // No password has been checked.
      zend_hash_str_del(variables, name.data(), name.size());
      continue;
    }
    if (request.message.by_cgi && !is_harmless_to_cgi(name)) continue;
    if (name.starts_with("REDIRECT_")) zend_hash_str_del(variables, name.data(), name.size());
    add_unless_set(variables, *field);
    is_rewritten |= name == "REDIRECT_URL";
    is_error |= name == "REDIRECT_STATUS";
  }
  // Among the request's own, it would split the response cache by each campaign's parameters.
  if (is_rewritten && !is_error && !request.query.empty()) {
    add_unless_set(variables, {"REDIRECT_QUERY_STRING", request.query});
  }
}

void add_host_variables(zend_array* variables, std::uint16_t site) {
  if (site == 0 || site > host_variables.size()) return;
  for (const auto& [name, given] : host_variables[site - 1])
    add_unless_set(variables, {name, given});
}

}  // namespace

void prepare_cgi_variables(const ZygoteConfig& config) {
  host_variables = config.host_variables;
  for (const ZygoteSite& site : config.sites) {
    sites_with_redirect_url.push_back(site.preset == "exponential");
  }
  prepare_server_names(config);
  std::ranges::transform(kVariables, permanent_names.begin(), make_permanent_string,
                         &Variable::name);
}

bool may_come_from_request(std::string_view name) {
  // PHP adds these itself.
  if (name == "argv" || name == "argc") return PG(register_argc_argv);
  if (name.starts_with("PHP_AUTH_") || is_request_time(name)) return true;
  if (root_htaccess::may_set(name)) return true;
  const auto has_it = [&](const auto& variables) { return variables.contains(std::string{name}); };
  return (name.starts_with("HTTP_") && name != "HTTP_PROXY") ||
         std::ranges::find(kVariables, name, &Variable::name) != kVariables.end() ||
         std::ranges::any_of(host_variables, has_it);
}

bool is_request_time(std::string_view name) {
  return name == "REQUEST_TIME" || name == "REQUEST_TIME_FLOAT";
}

zend_array* make_cgi_variables(const Request& request) {
  zend_array* variables = zend_new_array(kUsualVariables);
  zend_hash_real_init_mixed(variables);
  for (std::size_t i = 0; i < kVariables.size(); ++i) {
    zend_string* made = kVariables[i].value(request);
    if (made == nullptr) continue;
    zval value;
    ZVAL_STR(&value, made);
    _zend_hash_append(variables, permanent_names[i], &value);
  }
  std::string_view fields = request.message.packed_fields;
  while (const auto field = take_field(fields)) {
    if (may_become_variable(field->name)) add_field(variables, *field);
  }
  add_htaccess_variables(variables, request);
  add_host_variables(variables, request.message.site);
  return variables;
}

}  // namespace velocity
