#include "core/settings/rule_keys.h"

#include <cmath>

#include "core/http/syntax.h"
#include "core/settings/entry.h"

namespace velocity::settings {
namespace {

constexpr std::size_t kRealmBytesMax = 200;

struct RequestsPerSecond {
  static Result<double> read(const Value& value, const std::string& /*base*/) {
    const auto rate = parse_number<double>(trim(value.text));
    if (rate && *rate >= 0.00001 && *rate <= 100'000) return *rate;
    return refuse(value, "a number of requests a second, from 0.00001 to 100000");
  }
};

}  // namespace

Result<std::string> MethodName::read(const Value& value, const std::string& /*base*/) {
  const std::string_view name = trim(value.text);
  const auto is_of_method = [](char c) { return is_letter(c) || c == '-' || c == '_'; };
  if (value.shape != Value::Shape::kText || name.empty() ||
      !std::ranges::all_of(name, is_of_method)) {
    return refuse(value, allowed());
  }
  return std::string{name};
}

Result<std::vector<ValueCondition>> ValueConditions::read(const Value& value,
                                                          const std::string& base) const {
  if (value.shape != Value::Shape::kMap || value.items.empty())
    return refuse(value, "a map of names to a regular expression, true or false");
  std::vector<ValueCondition> conditions;
  for (const Value& item : value.items) {
    const bool is_name = source == ValueCondition::Source::kHeader
                             ? is_token(item.name)
                             : !item.name.empty() && item.name.find('=') == std::string::npos;
    if (!is_name) return refuse(text_value(item.name), "a name");
    ValueCondition& condition = conditions.emplace_back(
        ValueCondition{.source = source, .name = item.name, .is_negated = are_negated});
    if (item.shape == Value::Shape::kBoolean) {
      if (item.text == "false") condition.is_negated = !are_negated;
      continue;
    }
    auto pattern = Expression::read(item, base);
    if (!pattern) return fail("{}: {}", item.name, pattern.error().message);
    condition.value = std::move(*pattern);
  }
  return conditions;
}

Result<BasicAuth> AuthMap::read(const Value& value, const std::string& base) {
  BasicAuth auth{.realm = "Restricted"};
  const Result<> read = read_keys(value, base,
                                  {{"file", auth.file, Path{}},
                                   {"realm", auth.realm, Text{}},
                                   {"users", auth.users, SomeOf<Text>{}}});
  if (!read) return fail(read.error());
  if (auth.file.empty()) return fail("file: missing; make one with htpasswd -cB FILE USER");
  if (auth.realm.size() > kRealmBytesMax || std::ranges::any_of(auth.realm, is_control))
    return fail("realm: it is not one line of up to {} bytes", kRealmBytesMax);
  return auth;
}

Result<RateLimit> LimitMap::read(const Value& value, const std::string& base) {
  std::optional<double> rate;
  std::optional<Number::Type> burst;
  const Result<> read = read_keys(value, base,
                                  {{"rate", rate, RequestsPerSecond{}},
                                   {"burst", burst, Number{.least = 1, .most = 1'000'000}}});
  if (!read) return fail(read.error());
  if (!rate) return fail("rate: missing; 0.5 allows a request every 2 seconds");
  return RateLimit{std::chrono::round<Duration>(std::chrono::duration<double>{1 / *rate}),
                   burst.value_or(static_cast<Number::Type>(std::ceil(*rate)))};
}

Result<Alias> make_alias(const Rule& rule, std::string directory) {
  if (rule.missing || rule.secure || !rule.from.empty() || !rule.not_from.empty() ||
      !rule.methods.empty() || !rule.not_methods.empty() || !rule.values.empty()) {
    return fail("it takes no condition but path; refuse other visitors in a rule of their own");
  }
  // Whole segments with no special character but a dot, and then a slash, "(/|$)" or nothing.
  static const Pattern kPlainPrefix = *Pattern::compile(
      R"re(^\^((?:/(?!(?:\\?\.){1,2}(?:[/(]|$))(?:[^\\/^$|?*+()[\]{}]|\\[.+-])+)+)(?:/|\((?:\?:)?/\|\$\))?$)re");
  std::string prefix{rule.path ? kPlainPrefix.groups_in(rule.path->text())[1] : ""};
  if (prefix.empty()) {
    return fail(R"(it needs a path that is a plain prefix, such as "^/media/"; the rest of a )"
                "request's path is then looked up in the directory");
  }
  std::erase(prefix, '\\');
  return Alias{std::move(prefix), std::move(directory)};
}

}  // namespace velocity::settings
