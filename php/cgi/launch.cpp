// php-cgi ignores all of its arguments when a query starts with '-', so a visitor could shed any
// -c or -d. It gets none, and one php.ini that holds everything.
#include "php/cgi/launch.h"

#include "core/base/ini_text.h"
#include "core/base/text.h"
#include "core/protocol/script_socket.h"
#include "core/system/files.h"
#include "core/system/programs.h"
#include "php/ini/overrides.h"
#include "php/variables/cgi_variables.h"

// libphp exports them, and declares them in no installed header.
extern "C" char* php_ini_opened_path;
extern "C" char* php_ini_scanned_files;

namespace velocity {
namespace {

// Set once, in the zygote, which may read files that its workers cannot.
struct CgiSetup {
  std::string program;
  std::string ini;
  std::string admin_values;
  std::string script_socket_address;
} cgi_setup;

std::vector<std::string> loaded_ini_files() {
  std::vector<std::string> paths;
  if (php_ini_opened_path != nullptr) paths.emplace_back(php_ini_opened_path);
  std::string_view rest = php_ini_scanned_files == nullptr ? "" : php_ini_scanned_files;
  while (!rest.empty()) paths.emplace_back(trim(take_until(rest, '\n'), ","));
  return paths;
}

// A [PATH=] or [HOST=] section lasts to the end of its file, so these must come after all else.
struct IniText {
  std::string general;
  std::string sections;

  void add(std::string_view file) {
    file = without_byte_order_mark(file);
    for (std::string* part = &general; !file.empty();) {
      const std::string_view line = take_until(file, '\n');
      if (starts_with_ignoring_case(trim(line), "[PATH") ||
          starts_with_ignoring_case(trim(line), "[HOST")) {
        part = &sections;
      }
      part->append(line).push_back('\n');
    }
  }
};

Result<IniText> read_ini_files() {
  IniText ini;
  for (const std::string& path : loaded_ini_files()) {
    const auto file = read_file(path);
    if (!file) return fail(file.error());
    ini.add(*file);
  }
  return ini;
}

const Result<IniText>& ini_as_first_read() {
  static const Result<IniText> kIni = read_ini_files();
  return kIni;
}

}  // namespace

void keep_ini_for_cgi(const ZygoteConfig& config) {
  if (!config.cgi_binary.empty()) std::ignore = ini_as_first_read();
}

Result<> prepare_cgi_launch(const ZygoteConfig& config, const IniChanges& changes) {
  if (config.cgi_binary.empty()) return {};
  auto program = find_program(config.cgi_binary);
  if (!program) {
    return fail(
        "Q.webserver.cgi.patterns needs the program {}, which is missing or not executable; "
        "install php-cgi, or set Q.webserver.cgi.binary",
        config.cgi_binary);
  }

  const Result<IniText>& ini = ini_as_first_read();
  if (!ini) return fail(ini.error());
  ZygoteConfig changed = config;
  for (const auto& [name, value] : changes.values) {
    const bool is_admin = changed.ini_admin_values.contains(name);
    (is_admin ? changed.ini_admin_values : changed.ini_values)[name] = value;
  }
  auto overrides = format_ini_overrides(changed);
  if (!overrides) return fail(overrides.error());
  if (!config.cgi_extension.empty())
    *overrides += fmt::format("extension={}\n", quote_ini_text(config.cgi_extension));
  cgi_setup = {std::move(*program),
               format_ini_defaults() + ini->general + *overrides + format_ban_lists(config) +
                   "cgi.rfc2616_headers=0\ncgi.nph=0\n" + ini->sections + changes.sections,
               format_admin_values(changed), config.script_socket_address};
  return {};
}

CgiLaunch describe_cgi_launch(const Request& request) {
  CgiLaunch launch{.program = cgi_setup.program, .ini = cgi_setup.ini};
  // Scripts cannot change what a section has set.
  if (!cgi_setup.admin_values.empty()) {
    launch.ini += fmt::format("[PATH={}]\n{}", quote_ini_text(request.message.script_root()),
                              cgi_setup.admin_values);
  }

  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view value = *entry;
    const std::string_view name = take_until(value, '=');
    launch.environment.emplace(name, value);
  }
  zend_array* variables = make_cgi_variables(request);
  zend_string* name = nullptr;
  zval* value = nullptr;
  ZEND_HASH_MAP_FOREACH_STR_KEY_VAL(variables, name, value) {
    launch.environment[ZSTR_VAL(name)] = view_of(Z_STR_P(value));
  }
  ZEND_HASH_FOREACH_END();
  zend_array_destroy(variables);
  if (!cgi_setup.script_socket_address.empty())
    launch.environment[kScriptSocketVariable] = cgi_setup.script_socket_address;
  launch.environment.erase("FCGI_ROLE");
  launch.environment.erase("PHP_SELF");
  return launch;
}

}  // namespace velocity
