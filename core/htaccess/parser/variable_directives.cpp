// What a script is given: variables, and values for php.ini.
#include <array>

#include "core/htaccess/parser/directives.h"
#include "core/htaccess/parser/expression.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

// "NAME", "NAME=VALUE" or "!NAME", from word `first` on.
Result<> add_early_variables(const Statement& statement, Result<Condition> condition,
                             std::size_t first) {
  if (!condition) return fail(condition.error());
  VariableRule rule{statement.origin, std::move(*condition)};
  for (std::string_view word : std::span{statement.words}.subspan(first)) {
    const std::string name{take_until(word, '=')};
    if (name.starts_with('!')) {
      rule.assignments.push_back({name.substr(1)});
    } else {
      rule.assignments.push_back({name, parse_replacement_text(word.empty() ? "1" : word)});
      statement.scope.config.variable_names.insert(name);
    }
  }
  statement.section().early_variables.push_back(std::move(rule));
  return {};
}

Result<Template> read_attribute(std::string_view name, PatternCompiler& patterns) {
  const std::string lower = in_lower_case(name);
  if (lower == "remote_addr" || lower == "remote_host") return Template{{Value::kClientAddress}};
  if (lower == "server_addr") return Template{{Value::kServerAddress}};
  if (lower == "request_uri") return Template{{Value::kUri}};
  if (lower == "request_method") return Template{{Value::kMethod}};
  if (lower == "request_protocol") return Template{{Value::kProtocol}};
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || is_one_of(c, "-_"); };
  if (std::ranges::all_of(name, is_plain)) return named_value(Value::kFieldOrVariable, name);
  // HTTP/2 has all names in lower case.
  return patterns.compile(name, true).map([](Pattern pattern) {
    return Template{{.value = Value::kMatchingField,
                     .pattern = std::make_shared<const Pattern>(std::move(pattern))}};
  });
}

template <bool kIgnoresCase>
Result<> read_set_env_if(const Statement& statement) {
  PatternCompiler& patterns = statement.scope.patterns;
  auto condition = read_attribute(statement.words[0], patterns).and_then([&](Template subject) {
    return patterns.matching(std::move(subject), statement.words[1], kIgnoresCase);
  });
  return add_early_variables(statement, std::move(condition), 2);
}

template <bool kIgnoresCase>
Result<> read_browser_match(const Statement& statement) {
  auto condition = statement.scope.patterns.matching(named_value(Value::kField, "User-Agent"),
                                                     statement.words[0], kIgnoresCase);
  return add_early_variables(statement, std::move(condition), 1);
}

Result<> read_set_env_if_expr(const Statement& statement) {
  return add_early_variables(statement,
                             parse_expression(statement.words[0], statement.scope.patterns), 1);
}

Result<> read_set_env(const Statement& statement) {
  const std::vector<std::string>& words = statement.words;
  statement.scope.config.variable_names.insert(words[0]);
  statement.section().late_variables.push_back(
      {statement.origin, {}, {{words[0], literal(words.size() > 1 ? words[1] : "")}}});
  return {};
}

Result<> read_unset_env(const Statement& statement) {
  VariableRule rule{statement.origin};
  for (const std::string& name : statement.words) rule.assignments.push_back({name});
  statement.section().late_variables.push_back(std::move(rule));
  return {};
}

enum class IniForm { kValue, kFlag };

// As mod_php reads it.
std::string ini_text(const std::string& word, IniForm form) {
  if (form == IniForm::kFlag) return equals_ignoring_case(word, "on") || word == "1" ? "1" : "0";
  return equals_ignoring_case(word, "none") ? "" : word;
}

bool is_on_for_php(std::string_view value) {
  constexpr auto kWords = std::to_array<std::string_view>({"on", "yes", "true"});
  return contains_ignoring_case(kWords, value) || parse_number<int>(value).value_or(0) != 0;
}

template <IniForm kForm>
Result<> read_php_value(const Statement& statement) {
  const std::string& name = statement.words[0];
  std::string value = ini_text(statement.words[1], kForm);
  Section& section = statement.section();
  if (equals_ignoring_case(name, "engine")) {
    return statement.set(section.runs_php, is_on_for_php(value));
  }
  if (statement.words.size() > 2) return fail("it has too many arguments");
  section.ini_values.push_back({statement.origin, name, std::move(value)});
  return {};
}

// To switch PHP off takes no privilege.
template <IniForm kForm>
Result<> read_php_admin_value(const Statement& statement) {
  if (equals_ignoring_case(statement.words[0], "engine") &&
      !is_on_for_php(ini_text(statement.words[1], kForm))) {
    return statement.set(statement.section().runs_php, false);
  }
  return fail("only Q.webserver.php.adminValues can set an admin value");
}

}  // namespace

// `Deny from env=` may rest on what SetEnvIf sets. `php_flag engine off` holds whatever follows it.
std::span<const DirectiveRow> variable_directives() {
  using enum OnError;
  static constexpr auto kRows = std::to_array<DirectiveRow>({
      {"SetEnvIf", 3, kManyWords, kRefuseDirectory, read_set_env_if<false>},
      {"SetEnvIfNoCase", 3, kManyWords, kRefuseDirectory, read_set_env_if<true>},
      {"SetEnvIfExpr", 2, kManyWords, kRefuseDirectory, read_set_env_if_expr},
      {"BrowserMatch", 2, kManyWords, kRefuseDirectory, read_browser_match<false>},
      {"BrowserMatchNoCase", 2, kManyWords, kRefuseDirectory, read_browser_match<true>},
      {"SetEnv", 1, 2, kSkip, read_set_env},
      {"UnsetEnv", 1, kManyWords, kSkip, read_unset_env},
      {"php_value", 2, kManyWords, kSkip, read_php_value<IniForm::kValue>},
      {"php_flag", 2, kManyWords, kSkip, read_php_value<IniForm::kFlag>},
      {"php_admin_value", 2, kManyWords, kSkip, read_php_admin_value<IniForm::kValue>},
      {"php_admin_flag", 2, kManyWords, kSkip, read_php_admin_value<IniForm::kFlag>},
  });
  return kRows;
}

}  // namespace velocity::htaccess
