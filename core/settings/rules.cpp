#include "core/settings/rules.h"

#include <array>

#include "core/http/syntax.h"
#include "core/routing/target.h"
#include "core/settings/address_ranges.h"
#include "core/settings/entry.h"
#include "core/settings/rule_keys.h"
#include "core/settings/rule_proxy.h"

namespace velocity::settings {
namespace {

constexpr auto kServersOwnFields = std::to_array<std::string_view>(
    {"Connection", "Content-Encoding", "Content-Length", "Content-Range", "Date", "Keep-Alive",
     "Proxy-Connection", "Server", "TE", "Trailer", "Transfer-Encoding", "Upgrade"});

// Yields true for https.
struct SchemeName {
  static Result<bool> read(const Value& value, const std::string& /*base*/) {
    if (equals_ignoring_case(trim(value.text), "https")) return true;
    if (equals_ignoring_case(trim(value.text), "http")) return false;
    return refuse(value, "http or https");
  }
};

// For a key whose other value would do nothing, and so mislead.
struct Only {
  bool meaningful;

  [[nodiscard]] Result<bool> read(const Value& value, const std::string& base) const {
    if (const auto on = Switch::read(value, base); on && *on == meaningful) return meaningful;
    return refuse(value, Switch::show(meaningful) + ", its only value");
  }
};

// The keys of a rule that end the list, as they were written.
struct Endings {
  std::optional<std::string> redirect;
  std::optional<std::string> rewrite;
  std::optional<std::string> script;
  std::optional<ProxyTarget> proxy;
  bool is_static = false;
  bool stop = false;
};

Result<> take_proxy(const ProxyTarget& proxy, Rule& rule) {
  rule.ending = Rule::Ending::kProxy;
  rule.upstream = proxy.upstream;
  rule.target = proxy.path;
  if (rule.target.empty()) return {};
  const std::string shown = describe(text_value(rule.target));
  if (auto checked = check_target(rule); !checked)
    return fail("proxy: {} {}", shown, checked.error().message);
  static const Pattern kAnchored = *Pattern::compile(R"(^(\(\?[a-zA-Z]+\))?\^)");
  if (is_whole_target(rule.target) || !rule.path || kAnchored.is_found_in(rule.path->text()))
    return {};
  return fail(
      "proxy: {} would replace the start of a path, so path must begin with ^; to send paths as "
      "they are, end the URL after its port",
      shown);
}

Result<> take_ending(const Endings& given, Rule& rule) {
  using enum Rule::Ending;
  const std::array are_given{given.redirect || rule.status != 0,
                             given.rewrite.has_value(),
                             given.script.has_value(),
                             given.proxy.has_value(),
                             given.is_static,
                             given.stop};
  if (std::ranges::count(are_given, true) > 1) {
    return fail(
        "it has several of status, redirect, rewrite, script, proxy, static and stop; keep one");
  }
  const auto aim = [&rule](Rule::Ending ending, std::string_view key, const std::string& target) {
    rule.ending = ending;
    const bool is_rooted = ending == kRedirect || target.starts_with('/');
    rule.target = is_rooted || target.empty() ? target : '/' + target;
    return check_target(rule).map_error([&](const Error& error) {
      return Error{fmt::format("{}: {} {}", key, describe(text_value(target)), error.message)};
    });
  };
  if (given.redirect) {
    if (rule.status == 0) rule.status = 301;
    if (std::ranges::count(std::array{301, 302, 303, 307, 308}, rule.status) == 0) {
      return fail("status: {} is not that of a redirect: 301, 302, 303, 307 or 308", rule.status);
    }
    return aim(kRedirect, "redirect", *given.redirect);
  }
  if (given.rewrite) return aim(kRewrite, "rewrite", *given.rewrite);
  if (given.script) return aim(kScript, "script", *given.script);
  if (given.proxy) return take_proxy(*given.proxy, rule);
  if (rule.status / 100 == 3) return fail("status: {} needs a redirect", rule.status);
  if (rule.status != 0) rule.ending = kStatus;
  if (given.is_static) rule.ending = kStatic;
  if (given.stop) rule.ending = kStop;
  return {};
}

Result<Rule> read_rule(const Value& entry, const std::string& base) {
  Rule rule{.text = describe(without_upstream_secrets(entry))};
  Endings endings;
  std::optional<std::string> alias;
  using enum ValueCondition::Source;
  std::array<std::vector<ValueCondition>, 6> values;
  const Result<> read =
      read_keys(entry, base,
                {{"path", rule.path, Expression{}},
                 {"missing", rule.missing, Switch{}},
                 {"scheme", rule.secure, SchemeName{}},
                 {"from", rule.from, SomeOf<Cidr>{}},
                 {"notFrom", rule.not_from, SomeOf<Cidr>{}},
                 {"method", rule.methods, SomeOf<MethodName>{}},
                 {"notMethod", rule.not_methods, SomeOf<MethodName>{}},
                 {"header", values[0], ValueConditions{kHeader}},
                 {"notHeader", values[1], ValueConditions{kHeader, /*are_negated=*/true}},
                 {"cookie", values[2], ValueConditions{kCookie}},
                 {"notCookie", values[3], ValueConditions{kCookie, /*are_negated=*/true}},
                 {"query", values[4], ValueConditions{kQuery}},
                 {"notQuery", values[5], ValueConditions{kQuery, /*are_negated=*/true}},
                 {"status", rule.status, Number{.least = 200, .most = 599}},
                 {"redirect", endings.redirect, Text{}},
                 {"rewrite", endings.rewrite, Text{}},
                 {"script", endings.script, Text{}},
                 {"proxy", endings.proxy, ProxyUrl{}},
                 {"static", endings.is_static, Only{true}},
                 {"stop", endings.stop, Only{true}},
                 {"headers", rule.headers, HeaderFields{}},
                 {"timeout", rule.timeout, Seconds{}},
                 {"cache", rule.cache, Only{false}},
                 {"log", rule.log, Only{false}},
                 {"auth", rule.auth, AuthMap{}},
                 {"limit", rule.limit, LimitMap{}},
                 {"alias", alias, Path{.placeholder = "DIR"}}});
  if (!read) return fail(read.error());
  for (const auto& some : values) rule.values.insert(rule.values.end(), some.begin(), some.end());
  if (alias) {
    auto made = make_alias(rule, std::move(*alias));
    if (!made) return fail("alias: {}", made.error().message);
    rule.alias = std::move(*made);
  }
  if (auto taken = take_ending(endings, rule); !taken) return fail(taken.error());
  if (rule.ending == Rule::Ending::kNone && rule.headers.empty() && !rule.timeout && rule.cache &&
      rule.log && !rule.auth && !rule.limit && !rule.alias) {
    return fail(R"({} has no action; to exempt a path from later rules, add "stop": true)",
                rule.text);
  }
  return rule;
}

Result<ConfiguredField> read_field(const Value& item) {
  if (!is_token(item.name)) return refuse(text_value(item.name), "a header's name");
  if (contains_ignoring_case(kServersOwnFields, item.name)) {
    return fail("{}: the server sets this header itself", item.name);
  }
  const bool is_text = item.shape == Value::Shape::kText || item.shape == Value::Shape::kBoolean;
  if (!is_text || std::ranges::any_of(item.text, is_control)) {
    return fail("{}: {} is not text on one line", item.name, describe(item));
  }
  return ConfiguredField{item.name, std::string{trim(item.text)}};
}

}  // namespace

Result<Rules::Type> Rules::read(const Value& value, const std::string& base) {
  if (value.shape != Value::Shape::kList || value.items.size() > kRulesMax) {
    return refuse(value, allowed());
  }
  Type rules;
  for (const Value& entry : value.items) {
    const std::string origin = fmt::format("rule {}", rules.size() + 1);
    auto rule = read_rule(entry, base);
    if (!rule) return fail("{}: {}", origin, rule.error().message);
    rule->origin = origin;
    rules.push_back(std::make_shared<const Rule>(std::move(*rule)));
  }
  return rules;
}

std::string Rules::show(const Type& rules) {
  if (rules.empty()) return "";
  return fmt::format("{} rule{}", rules.size(), rules.size() == 1 ? "" : "s");
}

Result<HeaderFields::Type> HeaderFields::read(const Value& value, const std::string& /*base*/) {
  if (!is_map(value)) return refuse(value, allowed());
  Type fields;
  std::size_t bytes = 0;
  for (const Value& item : value.items) {
    if (item.shape == Value::Shape::kNull) continue;
    auto field = read_field(item);
    if (!field) return fail(field.error());
    if (std::ranges::any_of(fields, [&](const ConfiguredField& earlier) {
          return equals_ignoring_case(earlier.name, item.name);
        })) {
      return fail("{}: set twice; join the values with a comma", item.name);
    }
    bytes += field->name.size() + field->value.size();
    if (bytes > kBytesMax) return refuse(value, allowed());
    fields.push_back(std::move(*field));
  }
  return fields;
}

std::string HeaderFields::show(const Type& fields) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : fields) lines.push_back(fmt::format("{}: {}", name, value));
  return ListOf<Text>::show(lines);
}

}  // namespace velocity::settings
