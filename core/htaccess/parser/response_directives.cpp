// Headers, lifetimes and error documents.
#include <array>

#include "core/htaccess/parser/directives.h"
#include "core/htaccess/parser/expression.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

// They frame the message, or belong to the connection.
constexpr auto kServersFields = std::to_array<std::string_view>(
    {"Connection", "Content-Length", "Content-Range", "Date", "Keep-Alive", "Proxy-Connection",
     "Server", "TE", "Trailer", "Transfer-Encoding", "Upgrade"});

std::optional<HeaderRule::Action> parse_header_action(std::string_view word) {
  using enum HeaderRule::Action;
  constexpr auto kActions =
      std::to_array<std::pair<std::string_view, HeaderRule::Action>>({{"set", kSet},
                                                                      {"setifempty", kSetIfEmpty},
                                                                      {"add", kAdd},
                                                                      {"append", kAppend},
                                                                      {"merge", kMerge},
                                                                      {"unset", kUnset},
                                                                      {"edit", kEdit},
                                                                      {"edit*", kEditAll}});
  for (const auto& [name, action] : kActions) {
    if (equals_ignoring_case(name, word)) return action;
  }
  return std::nullopt;
}

Result<Condition> read_header_condition(std::string_view word, PatternCompiler& patterns) {
  if (equals_ignoring_case(word, "early")) return Condition{};
  if (starts_with_ignoring_case(word, "env=")) return variable_is_set(word.substr(4));
  if (starts_with_ignoring_case(word, "expr=")) return parse_expression(word.substr(5), patterns);
  return fail("{:.40} is neither env= nor expr=", word);
}

// From the action on.
Result<HeaderRule> read_header_rule(const Statement& statement,
                                    std::span<const std::string> words) {
  using enum HeaderRule::Action;
  const auto action = parse_header_action(words.front());
  if (!action) return fail("{:.40} is not supported", words.front());
  const bool edits = action == kEdit || action == kEditAll;
  const std::size_t needed = edits ? 4 : action == kUnset ? 2 : 3;
  if (words.size() < needed) return fail("it lacks an argument");
  if (words.size() > needed + 1) return fail("it has too many arguments");

  HeaderRule rule{statement.origin, *action, words[1].substr(0, words[1].find(':'))};
  if (!is_token(rule.name)) return fail("{:.40} is no name of a header", rule.name);
  if (contains_ignoring_case(kServersFields, rule.name)) return fail("that header is the server's");
  PatternCompiler& patterns = statement.scope.patterns;
  if (edits) {
    auto pattern = patterns.compile(words[2]);
    if (!pattern) return fail(pattern.error());
    rule.pattern = std::move(*pattern);
    rule.value = parse_replacement_text(words[3]);
  } else if (action != kUnset) {
    auto value = parse_header_text(words[2]);
    if (!value) return fail(value.error());
    rule.value = std::move(*value);
  }
  if (words.size() > needed) {
    auto condition = read_header_condition(words.back(), patterns);
    if (!condition) return fail(condition.error());
    rule.condition = std::move(*condition);
  }
  return rule;
}

Result<> read_header(const Statement& statement) {
  const bool is_always = equals_ignoring_case(statement.words.front(), "always");
  const bool says_when = is_always || equals_ignoring_case(statement.words.front(), "onsuccess");
  return read_header_rule(statement, std::span{statement.words}.subspan(says_when ? 1 : 0))
      .map([&](HeaderRule rule) {
        rule.is_for_errors_too = is_always;
        statement.section().response_headers.push_back(std::move(rule));
      });
}

Result<> read_request_header(const Statement& statement) {
  return read_header_rule(statement, statement.words).and_then([&](HeaderRule rule) -> Result<> {
    if (equals_ignoring_case(rule.name, "Host")) return fail("the Host has chosen the site");
    statement.section().request_headers.push_back(std::move(rule));
    return {};
  });
}

// Apache looks at no more of a word than this.
std::optional<std::int64_t> seconds_in_unit(std::string_view unit) {
  constexpr std::int64_t kDay = 86'400;
  constexpr auto kUnits =
      std::to_array<std::pair<std::string_view, std::int64_t>>({{"y", 365 * kDay},
                                                                {"mo", 30 * kDay},
                                                                {"w", 7 * kDay},
                                                                {"d", kDay},
                                                                {"h", 3600},
                                                                {"mi", 60},
                                                                {"s", 1}});
  for (const auto& [start, seconds] : kUnits) {
    if (starts_with_ignoring_case(unit, start)) return seconds;
  }
  return std::nullopt;
}

// "A3600", or "access plus 1 hour".
std::optional<Expiry> parse_expiry(std::string_view text) {
  constexpr std::chrono::seconds kPeriodMax = std::chrono::years{1000};
  if (text.empty()) return std::nullopt;
  const char base = to_lower(text.front());
  if (!is_one_of(base, "anm")) return std::nullopt;
  Expiry expiry{.counts_from_change = base == 'm'};
  if (const auto seconds = parse_number<std::uint32_t>(text.substr(1))) {
    expiry.period = std::chrono::seconds{*seconds};
    return expiry;
  }
  take_word(text);
  if (starts_with_ignoring_case(text, "p")) take_word(text);
  while (!text.empty()) {
    const auto count = parse_number<std::uint32_t>(take_word(text));
    const auto unit = seconds_in_unit(take_word(text));
    if (!count || !unit) return std::nullopt;
    expiry.period = std::min(kPeriodMax, expiry.period + std::chrono::seconds{*count * *unit});
  }
  return expiry;
}

Result<> add_expiry(const Statement& statement, std::string_view type) {
  const auto expiry = parse_expiry(statement.words.back());
  if (!expiry) return fail("it must be like \"access plus 1 month\"");
  statement.section().expiries[in_lower_case(type)] = {*expiry, statement.origin};
  return {};
}

Result<> read_error_document(const Statement& statement) {
  using enum ErrorDocument::Kind;
  const auto status = parse_status(statement.words[0]);
  if (!status) return fail("{:.40} is no status", statement.words[0]);
  const std::string& word = statement.words[1];
  ErrorDocument document{kText};
  if (equals_ignoring_case(word, "default")) {
    document.kind = kDefault;
  } else if (!is_one_of(' ', word) && (word.starts_with('/') || is_url(word))) {
    document.kind = word.starts_with('/') ? kPath : kUrl;
  }
  if (document.kind == kUrl && status == 401) return fail("a browser would not ask for a password");

  auto text = parse_expression_text(word);
  if (!text) return fail(text.error());
  document.text = std::move(*text);
  statement.section().error_documents[*status] = {std::move(document), statement.origin};
  return {};
}

}  // namespace

std::span<const DirectiveRow> response_directives() {
  using enum OnError;
  using S = const Statement&;
  static constexpr auto kRows = std::to_array<DirectiveRow>({
      {"Header", 2, 6, kSkip, read_header},
      {"RequestHeader", 2, 5, kSkip, read_request_header},
      {"ExpiresActive", 1, kManyWords, kSkip,
       [](S s) { return s.set_switch(s.section().expires); }},
      {"ExpiresDefault", 1, 1, kSkip, [](S s) { return add_expiry(s, ""); }},
      {"ExpiresByType", 2, 2, kSkip, [](S s) { return add_expiry(s, s.words.front()); }},
      {"FileETag", 1, kManyWords, kSkip,
       [](S s) {
         return s.set(s.section().sends_etag, !equals_ignoring_case(s.words.front(), "None"));
       }},
      {"ErrorDocument", 2, 2, kSkip, read_error_document},
  });
  return kRows;
}

}  // namespace velocity::htaccess
