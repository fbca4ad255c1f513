#include "instances/supervisor/jobs/command_line_php.h"

#include <unistd.h>

#include <filesystem>

#include "core/base/ini_text.h"
#include "core/settings/server.h"
#include "core/system/programs.h"
#include "instances/supervisor/jobs/script_kind.h"
#include "instances/supervisor/process/as_worker.h"
#include "instances/supervisor/process/program.h"
#include "php_binary.h"

namespace velocity {
namespace {

Result<> check_access(const CommandLinePhp& php, const std::string& path, int access,
                      std::string_view action) {
  const auto attempt = [&]() -> Result<> {
    if (::access(path.c_str(), access) == 0) return {};
    return fail_errno("cannot {} {}{}", action, path,
                      php.identity ? " as " + php.identity->user : "");
  };
  return php.identity ? try_as(*php.identity, attempt) : attempt();
}

// Text can hold a password, as session.save_path does. Every user can read a command line, so the
// text goes into the environment, and -d only refers to it.
std::string refer_to_value(std::string_view value, CommandLinePhp& php) {
  if (const auto text = literal_ini_text(value)) {
    const std::string variable = fmt::format("VELOCITY_INI_{}", php.command.size());
    php.environment[variable] = *text;
    return fmt::format("\"${{{}}}\"", variable);
  }
  // -d quotes a value that starts with a sign, which would turn "~E_NOTICE" into text.
  return value.find_first_of(" ~(") == 0 ? fmt::format("0|({})", value) : std::string{value};
}

Result<> add_ini_options(const PhpSettings& settings, CommandLinePhp& php) {
  auto values = settings.php_admin_values;
  values.insert(settings.php_values.begin(), settings.php_values.end());
  for (const auto& [name, value] : values) {
    if (!is_ini_name(name)) return fail("\"{}\" is no name of an ini setting", name);
    const bool adds_to_list = is_ban_list(name) && settings.php_admin_values.contains(name);
    const std::string text = adds_to_list
                                 ? fmt::format("\"${{{}}},\"{}", name, quote_ini_text(value))
                                 : refer_to_value(value, php);
    php.command.insert(php.command.end(), {"-d", fmt::format("{}={}", name, text)});
  }
  return {};
}

}  // namespace

CommandLinePhp plan_environment(const PhpSettings& settings,
                                const std::optional<Identity>& identity) {
  CommandLinePhp php{.environment = settings.env, .identity = identity};
  if (identity) php.environment.insert({{"USER", identity->user}, {"HOME", identity->home}});
  return php;
}

Result<CommandLinePhp> plan_command_line_php(const PhpSettings& settings,
                                             const std::optional<Identity>& identity) {
  std::string name = settings.php_cli;
  if (name.empty()) {
    const bool is_own_series = settings.php_version.empty() || settings.php_version == kPhpSeries;
    name = is_own_series ? kPhpBinary : "php" + settings.php_version;
  }
  const auto binary = find_program(name);
  if (!binary) {
    return fail(
        "the command-line PHP {} is missing or not executable; install it, or name another with "
        "--php-cli or Q.webserver.php.cli",
        name);
  }
  CommandLinePhp php = plan_environment(settings, identity);
  php.command = {*binary};
  Result<> usable = check_access(php, *binary, X_OK, "run the command-line PHP");
  if (usable && !settings.php_ini.empty()) {
    php.command.insert(php.command.end(), {"-c", settings.php_ini});
    // PHP would silently do without it, and so without its bans.
    usable = check_access(php, settings.php_ini, R_OK, "give the command-line PHP its php.ini");
  }
  // Another binary may be of another series, which could not load it.
  const std::string extension = php_extension_path(settings.php_version);
  if (settings.php_cli.empty() && check_access(php, extension, R_OK, "load"))
    php.command.insert(php.command.end(), {"-d", "extension=" + quote_ini_text(extension)});
  return usable.and_then([&] { return add_ini_options(settings, php); }).map([&] { return php; });
}

Result<> enter_surroundings(const CommandLinePhp& php, const BackgroundScript& script) {
  std::string directory = script.directory.empty() ? php.directory : script.directory;
  if (directory.empty()) directory = std::filesystem::path{script.path}.parent_path();
  if (::chdir(directory.c_str()) != 0) return fail_errno("cannot enter {}", directory);
  if (directory.starts_with('/')) ::setenv("PWD", directory.c_str(), 1);
  for (const char* secret : kSecretVariables) ::unsetenv(secret);
  for (const auto& [name, value] : php.environment) ::setenv(name.c_str(), value.c_str(), 1);
  return {};
}

Result<std::string> locate_program(const BackgroundScript& script) {
  if (const auto found = find_program(script.program))
    return check_program(*found).map([&] { return *found; });
  if (script.program.find('/') == std::string::npos)
    return fail("cannot run {}: no such program is in PATH", script.program);
  return fail("cannot run {} from {}: it is missing or not executable", script.program,
              script.directory);
}

Result<> check_script(const CommandLinePhp& php, const BackgroundScript& script) {
  if (php.identity && !script.directory.empty()) {
    const Result<> entered = try_as(*php.identity, [&] {
      Result<> outcome = enter_surroundings(php, script);
      if (!outcome || script.program.empty()) return outcome;
      return locate_program(script).map([](const std::string&) {});
    });
    if (!entered || !script.program.empty()) return entered;
  }

  const std::string& path = script.path;
  if (auto readable = check_access(php, path, R_OK, "run the script"); !readable) return readable;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) {
    return fail("cannot run the script {}: it is not a file", path);
  }
  const auto attempt = [&] { return identify_script(path).map([](ScriptKind) {}); };
  return php.identity ? try_as(*php.identity, attempt) : attempt();
}

}  // namespace velocity
