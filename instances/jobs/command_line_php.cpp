#include "instances/jobs/command_line_php.h"

#include <unistd.h>

#include <filesystem>

#include "core/base/text.h"
#include "core/settings/ini_text.h"
#include "instances/doctor/as_worker.h"
#include "php_binary.h"

namespace velocity {
namespace {

Result<> check_file(const std::string& path, int access, std::string_view what) {
  if (::access(path.c_str(), access) != 0) return fail_errno("cannot run {} {}", what, path);
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) return {};
  return fail("cannot run {} {}: it is not a file", what, path);
}

// A name without a slash is looked up as a shell would.
Result<std::string> find_php(const std::string& name) {
  const char* search_path = name.find('/') == std::string::npos ? std::getenv("PATH") : nullptr;
  std::filesystem::path path = name;
  for (std::string_view rest = search_path != nullptr ? search_path : ""; !rest.empty();) {
    const std::string candidate = take_until(rest, ':') / path;
    if (!check_file(candidate, X_OK, name)) continue;
    path = candidate;
    break;
  }
  std::error_code ignored;
  return check_file(path, X_OK, "command-line PHP").map([&] {
    return std::filesystem::absolute(path, ignored).native();
  });
}

// -d quotes a value that starts with a sign, which would turn "~E_NOTICE" into text.
std::string format_option_value(std::string_view value) {
  const std::string text = format_ini_value(value);
  return text.find_first_of(" ~(") == 0 ? fmt::format("0|({})", text) : text;
}

std::map<std::string, std::string> ini_options(const Settings& settings) {
  std::map<std::string, std::string> options;
  for (const auto& [name, value] : settings.php_values) options[name] = format_option_value(value);
  for (const auto& [name, value] : settings.php_admin_values) {
    options[name] = is_ban_list(name) ? fmt::format("\"${{{}}},\"{}", name, quote_ini_text(value))
                                      : format_option_value(value);
  }
  return options;
}

}  // namespace

Result<CommandLinePhp> plan_command_line_php(const Settings& settings,
                                             const std::optional<Identity>& identity) {
  const auto binary = find_php(settings.php_cli.empty() ? kPhpBinary : settings.php_cli);
  if (!binary) {
    return fail("{}; install it, or name another in Q.webserver.php.cli", binary.error().message);
  }
  CommandLinePhp php{.command = {*binary}, .environment = settings.env, .identity = identity};
  if (identity) php.environment.try_emplace("HOME", identity->home);
  if (!settings.php_ini.empty()) php.command.insert(php.command.end(), {"-c", settings.php_ini});
  for (const auto& [name, value] : ini_options(settings)) {
    if (!is_ini_name(name)) return fail("\"{}\" is no name of an ini setting", name);
    php.command.insert(php.command.end(), {"-d", fmt::format("{}={}", name, value)});
  }
  return php;
}

Result<> check_script(const CommandLinePhp& php, const std::string& path) {
  const auto attempt = [&] { return check_file(path, R_OK, "the script"); };
  return php.identity ? doctor::try_as(*php.identity, attempt) : attempt();
}

}  // namespace velocity
