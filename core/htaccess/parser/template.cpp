#include "core/htaccess/parser/template.h"

#include <array>
#include <optional>

#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

struct NamedValue {
  std::string_view name;
  Value value;
  std::string_view text;
};

constexpr auto kServerVariables = std::to_array<NamedValue>({
    {"AUTH_TYPE", Value::kAuthType},
    {"CONN_REMOTE_ADDR", Value::kClientAddress},
    {"CONTENT_TYPE", Value::kContentType},
    {"CONTEXT_DOCUMENT_ROOT", Value::kDocumentRoot},
    {"CONTEXT_PREFIX", Value::kText},
    {"DOCUMENT_ROOT", Value::kDocumentRoot},
    {"DOCUMENT_URI", Value::kUri},
    {"HTTP2", Value::kHttp2},
    {"HTTPS", Value::kHttps},
    {"HTTP_ACCEPT", Value::kField, "Accept"},
    {"HTTP_COOKIE", Value::kField, "Cookie"},
    {"HTTP_FORWARDED", Value::kField, "Forwarded"},
    {"HTTP_HOST", Value::kField, "Host"},
    {"HTTP_PROXY_CONNECTION", Value::kField, "Proxy-Connection"},
    {"HTTP_REFERER", Value::kField, "Referer"},
    {"HTTP_USER_AGENT", Value::kField, "User-Agent"},
    {"IPV6", Value::kIpv6},
    {"IS_SUBREQ", Value::kIsSubrequest},
    {"LA-U:REMOTE_USER", Value::kUser},
    {"PATH_INFO", Value::kPathInfo},
    {"QUERY_STRING", Value::kQuery},
    {"REMOTE_ADDR", Value::kClientAddress},
    {"REMOTE_HOST", Value::kClientAddress},
    {"REMOTE_PORT", Value::kClientPort},
    {"REMOTE_USER", Value::kUser},
    {"REQUEST_FILENAME", Value::kFilename},
    {"REQUEST_METHOD", Value::kMethod},
    {"REQUEST_SCHEME", Value::kScheme},
    {"REQUEST_STATUS", Value::kStatus},
    {"REQUEST_URI", Value::kUri},
    {"SCRIPT_FILENAME", Value::kFilename},
    {"SERVER_ADDR", Value::kServerAddress},
    {"SERVER_NAME", Value::kServerName},
    {"SERVER_PORT", Value::kServerPort},
    {"SERVER_PROTOCOL", Value::kProtocol},
    {"SERVER_SOFTWARE", Value::kText, "velocity"},
    {"THE_REQUEST", Value::kRequestLine},
    {"TIME", Value::kTime, "%Y%m%d%H%M%S"},
    {"TIME_DAY", Value::kTime, "%d"},
    {"TIME_HOUR", Value::kTime, "%H"},
    {"TIME_MIN", Value::kTime, "%M"},
    {"TIME_MON", Value::kTime, "%m"},
    {"TIME_SEC", Value::kTime, "%S"},
    {"TIME_WDAY", Value::kTime, "%w"},
    {"TIME_YEAR", Value::kTime, "%Y"},
});

// None reads the server's own environment, which is not the site's.
constexpr auto kFunctions = std::to_array<NamedValue>({
    {"env", Value::kVariable},
    {"escape", Value::kEscaped},
    {"http", Value::kExpressionField},
    {"req", Value::kExpressionField},
    {"req_novary", Value::kField},
    {"reqenv", Value::kVariable},
    {"resp", Value::kResponseField},
    {"tolower", Value::kLowerCase},
    {"toupper", Value::kUpperCase},
    {"unescape", Value::kUnescaped},
});

const NamedValue* find_named(const auto& table, std::string_view name) {
  const auto found = std::ranges::find_if(
      table, [name](const NamedValue& row) { return equals_ignoring_case(row.name, name); });
  return found == table.end() ? nullptr : &*found;
}

std::optional<Part> server_variable(std::string_view name, Value for_fields) {
  const NamedValue* row = find_named(kServerVariables, name);
  if (row == nullptr) return std::nullopt;
  if (row->value == Value::kField) return named_value(for_fields, row->text).front();
  return Part{row->value, std::string{row->text}};
}

void append_character(Template& text, char c) {
  if (text.empty() || text.back().value != Value::kText) text.emplace_back();
  text.back().text += c;
}

// Each takes what it recognises off the front of `rest`.
bool take_group(std::string_view& rest, char mark, Value value, Template& text) {
  if (rest.size() < 2 || rest[0] != mark || !is_digit(rest[1])) return false;
  text.push_back({.value = value, .group = static_cast<std::size_t>(rest[1] - '0')});
  rest.remove_prefix(2);
  return true;
}

std::optional<std::string_view> take_braced(std::string_view& rest, char mark) {
  if (rest.size() < 2 || rest[0] != mark || rest[1] != '{') return std::nullopt;
  const std::size_t end = find_closing_brace(rest.substr(1));
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view inside = rest.substr(2, end - 1);
  rest.remove_prefix(end + 2);
  return inside;
}

void take_character(std::string_view& rest, Template& text) {
  if (rest.size() > 1 && rest.front() == '\\') rest.remove_prefix(1);
  append_character(text, rest.front());
  rest.remove_prefix(1);
}

// As under Apache, an unknown name stands for nothing.
Result<Part> rewrite_variable(std::string_view name) {
  if (auto known = server_variable(name, Value::kRewriteField)) return std::move(*known);
  const std::string_view kind = take_until(name, ':');
  if (equals_ignoring_case(kind, "ENV")) return named_value(Value::kVariable, name).front();
  if (equals_ignoring_case(kind, "HTTP")) return named_value(Value::kRewriteField, name).front();
  if (starts_with_ignoring_case(kind, "LA-")) return fail("there is no look-ahead");
  return Part{};
}

Result<Template> parse_nested_text(std::string_view rest, unsigned depth);

Result<Part> expression_variable(std::string_view name, unsigned depth) {
  if (auto known = server_variable(name, Value::kExpressionField)) return std::move(*known);
  if (!is_one_of(':', name)) return fail("the variable {} is unknown", name);
  const std::string_view function = take_until(name, ':');
  return parse_nested_text(name, depth + 1).and_then([function](Template argument) {
    return call_function(function, std::move(argument));
  });
}

Result<Template> parse_nested_text(std::string_view rest, unsigned depth) {
  if (depth > kNestingMax) return fail("it is nested more than {} deep", kNestingMax);
  Template text;
  while (!rest.empty()) {
    if (const auto name = take_braced(rest, '%')) {
      auto part = expression_variable(*name, depth);
      if (!part) return fail(part.error());
      text.push_back(std::move(*part));
    } else if (rest.starts_with("%{")) {
      return fail("a brace is not closed");
    } else if (!take_group(rest, '$', Value::kConditionGroup, text)) {
      take_character(rest, text);
    }
  }
  return text;
}

}  // namespace

Template literal(std::string_view text) { return {Part{.text = std::string{text}}}; }

Template named_value(Value value, std::string_view name) {
  return {Part{.value = value, .argument = literal(name)}};
}

const std::string* constant_of(const Template& text) {
  static const std::string kEmpty;
  if (text.empty()) return &kEmpty;
  return text.size() == 1 && text.front().value == Value::kText ? &text.front().text : nullptr;
}

std::string_view leading_text(const Template& text) {
  if (text.empty() || text.front().value != Value::kText) return {};
  return text.front().text;
}

// As under Apache, a brace that is not closed is text.
Result<Template> parse_rewrite_text(std::string_view text) {
  Template parsed;
  while (!text.empty()) {
    if (const auto name = take_braced(text, '%')) {
      auto part = rewrite_variable(*name);
      if (!part) return fail(part.error());
      parsed.push_back(std::move(*part));
    } else if (take_braced(text, '$')) {
      return fail("there is no RewriteMap and no Define");
    } else if (!take_group(text, '$', Value::kRuleGroup, parsed) &&
               !take_group(text, '%', Value::kConditionGroup, parsed)) {
      take_character(text, parsed);
    }
  }
  return parsed;
}

Result<Template> parse_expression_text(std::string_view text) { return parse_nested_text(text, 0); }

Result<Template> parse_header_text(std::string_view text) {
  if (text.starts_with("expr=")) return parse_expression_text(text.substr(5));
  Template parsed;
  while (!text.empty()) {
    if (const auto name = take_braced(text, '%')) {
      if (!text.starts_with('e') && !text.starts_with('s')) return fail("its format is unknown");
      parsed.push_back(named_value(Value::kVariable, *name).front());
    } else if (text.starts_with("%t")) {
      parsed.push_back({Value::kTime, "t=%s000000"});
      text.remove_prefix(1);
    } else if (text.starts_with("%%")) {
      append_character(parsed, '%');
      text.remove_prefix(1);
    } else if (text.front() == '%' && text.size() > 1) {
      return fail("the format {} is unknown", text.substr(0, 2));
    } else {
      append_character(parsed, text.front());
    }
    text.remove_prefix(1);
  }
  return parsed;
}

Template parse_replacement_text(std::string_view text) {
  Template parsed;
  while (!text.empty()) {
    if (!take_group(text, '$', Value::kConditionGroup, parsed)) take_character(text, parsed);
  }
  return parsed;
}

Result<Part> call_function(std::string_view name, Template argument) {
  const NamedValue* row = find_named(kFunctions, name);
  if (row == nullptr) return fail("the function {} is unknown", name);
  return Part{.value = row->value, .argument = std::move(argument)};
}

std::size_t find_closing_brace(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at;
  }
  return std::string_view::npos;
}

}  // namespace velocity::htaccess
