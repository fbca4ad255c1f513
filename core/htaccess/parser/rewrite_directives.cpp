// mod_rewrite's directives, and the redirects of mod_alias.
#include <array>

#include "core/htaccess/parser/directives.h"
#include "core/htaccess/parser/expression.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

Rewriting& rewriting_of(const Statement& statement) {
  auto& rewriting = statement.section().rewriting;
  return rewriting ? *rewriting : rewriting.emplace();
}

struct Flag {
  std::string name;  // In lower case.
  std::string_view value;

  [[nodiscard]] bool is(std::string_view brief, std::string_view full = {}) const {
    return name == brief || (!full.empty() && name == full);
  }
};

// From the third word, if there is one. Apache ignores any further word.
Result<std::vector<Flag>> split_flags(const std::vector<std::string>& words) {
  if (words.size() < 2) return fail("it needs two arguments");
  std::vector<Flag> flags;
  if (words.size() == 2) return flags;
  std::string_view rest = words[2];
  if (!rest.starts_with('[') || !rest.ends_with(']')) {
    return fail("its flags must stand in brackets, without blanks");
  }
  for (rest = rest.substr(1, rest.size() - 2); !rest.empty();) {
    std::string_view value = trim(take_until(rest, ','));
    flags.push_back({in_lower_case(take_until(value, '='))});
    flags.back().value = value;
  }
  return flags;
}

bool take_negation(std::string_view& pattern) {
  if (!pattern.starts_with('!')) return false;
  pattern.remove_prefix(1);
  return true;
}

Result<Condition> read_condition_pattern(Template subject, std::string_view pattern,
                                         bool ignores_case, PatternCompiler& patterns) {
  using enum Comparison::Order;
  std::optional<Comparison> comparison;
  if (pattern == "-U") return fail("-U is not supported");
  if (pattern.size() == 2 && pattern.front() == '-' && pattern != "-e") {
    if (const auto test = file_test(pattern.back())) return Condition{*test, std::move(subject)};
  } else if (pattern.size() > 3 && pattern.front() == '-') {
    comparison = parse_comparison(pattern.substr(1, 2), kNumbers);
    if (comparison) pattern.remove_prefix(3);
  } else if (pattern.size() > 1 && is_one_of(pattern.front(), "<>=")) {
    const std::size_t bytes = pattern.front() != '=' && pattern[1] == '=' ? 2 : 1;
    comparison = parse_comparison(pattern.substr(0, bytes),
                                  ignores_case ? kBytesIgnoringCase : kLengthFirst);
    pattern = pattern == R"(="")" ? "" : pattern.substr(bytes);
  }
  if (!comparison) return patterns.matching(std::move(subject), pattern, ignores_case);
  Condition compares = equal_to(std::move(subject), literal(pattern));
  compares.comparison = *comparison;
  return compares;
}

Result<> read_rewrite_condition(const Statement& statement) {
  rewriting_of(statement);
  const std::vector<std::string> words = split_rewrite_words(statement.arguments);
  const auto flags = split_flags(words);
  if (!flags) return fail(flags.error());
  RewriteCondition read{.origin = statement.origin};
  bool ignores_case = false;
  for (const Flag& flag : *flags) {
    if (flag.is("nc", "nocase")) {
      ignores_case = true;
    } else if (flag.is("or", "ornext")) {
      read.is_alternative = true;
    } else if (flag.is("nv", "novary")) {
      read.varies = false;
    } else {
      return fail("the flag {} is unknown", flag.name);
    }
  }

  std::string_view pattern = words[1];
  const bool is_negated = take_negation(pattern);
  PatternCompiler& patterns = statement.scope.patterns;
  auto condition =
      equals_ignoring_case(words[0], "expr")
          ? parse_expression(pattern, patterns)
          : parse_rewrite_text(words[0]).and_then([&](Template subject) {
              return read_condition_pattern(std::move(subject), pattern, ignores_case, patterns);
            });
  if (!condition) return fail(condition.error());
  read.condition = is_negated ? negated(std::move(*condition)) : std::move(*condition);
  statement.scope.waiting_conditions.push_back(std::move(read));
  return {};
}

// Each of these says whether the flag was one of its own.

bool read_escaping_flag(const Flag& flag, RewriteRule& rule) {
  GroupEscaping& escaping = rule.group_escaping;
  if (flag.is("b", "backrefescaping")) {
    escaping.is_on = true;
    escaping.only = flag.value;
  } else if (flag.is("bctls")) {
    escaping.is_on = escaping.spares_visible = true;
  } else if (flag.is("bne")) {
    escaping.never = flag.value;
  } else if (flag.is("bnp", "backrefnoplus")) {
    escaping.writes_plus = false;
  } else if (flag.is("ne", "noescape")) {
    rule.escapes_url = false;
  } else if (flag.is("unsafeallow3f")) {
    rule.allows_mark_in_groups = true;
  } else {
    return flag.is("unsafeprefixstat") || flag.is("unc");
  }
  return true;
}

bool read_url_flag(const Flag& flag, RewriteRule& rule) {
  if (flag.is("qsa", "qsappend")) {
    if (rule.query != RewriteRule::Query::kDiscard) rule.query = RewriteRule::Query::kAppend;
  } else if (flag.is("qsd", "qsdiscard")) {
    rule.query = RewriteRule::Query::kDiscard;
  } else if (flag.is("qsl", "qslast")) {
    rule.splits_at_last_mark = true;
  } else if (flag.is("dpi", "discardpath")) {
    rule.discards_path_info = true;
  } else {
    return false;
  }
  return true;
}

bool read_flow_flag(const Flag& flag, RewriteRule& rule) {
  using enum RewriteRule::Then;
  if (flag.is("l", "last") || flag.is("pt", "passthrough")) {
    if (rule.then != kEnd) rule.then = kStop;
  } else if (flag.is("end")) {
    rule.then = kEnd;
  } else if (flag.is("n", "next")) {
    if (rule.then == kGoOn) rule.then = kRestart;
    rule.rounds_max = parse_number<unsigned>(flag.value).value_or(rule.rounds_max);
  } else if (flag.is("s", "skip")) {
    rule.skipped = parse_number<std::uint32_t>(flag.value).value_or(0);
  } else if (flag.is("c", "chain")) {
    rule.is_chained = true;
  } else if (flag.is("ns", "nosubreq")) {
    rule.skips_subrequests = true;
  } else {
    return flag.is("nc", "nocase");
  }
  return true;
}

Result<> read_redirect_flag(const Flag& flag, RewriteRule& rule) {
  // Apache ignores what follows a number, as in R=301L.
  const std::string_view digits = flag.value.substr(0, flag.value.find_first_not_of("0123456789"));
  const auto status = flag.value.empty() ? 302 : parse_status(digits.empty() ? flag.value : digits);
  if (!status) return fail("{} is no status", flag.value);
  rule.skips_subrequests |= is_redirect(*status);
  if (rule.action == RewriteRule::Action::kAnswer) return {};
  rule.action =
      is_redirect(*status) ? RewriteRule::Action::kRedirect : RewriteRule::Action::kAnswer;
  rule.status = *status;
  return {};
}

// Where the text of a flag goes, if it has one.
Template* text_of_flag(const Flag& flag, RewriteRule& rule) {
  if (flag.is("e", "env")) return &rule.variables.emplace_back();
  if (flag.is("co", "cookie")) return &rule.cookies.emplace_back();
  if (flag.is("t", "type")) return &rule.media_type;
  return flag.is("h", "handler") ? &rule.handler : nullptr;
}

Result<> read_rule_flag(const Flag& flag, RewriteRule& rule, const Statement& statement) {
  if (read_escaping_flag(flag, rule) || read_url_flag(flag, rule) || read_flow_flag(flag, rule)) {
    return {};
  }
  if (flag.is("r", "redirect")) return read_redirect_flag(flag, rule);
  if (Template* text = text_of_flag(flag, rule)) {
    return parse_rewrite_text(flag.value).map([&](Template read) { *text = std::move(read); });
  }
  if (flag.is("p", "proxy")) {
    statement.note("a site cannot proxy, so what this rule matches gets 403");
  } else if (!flag.is("f", "forbidden") && !flag.is("g", "gone")) {
    return fail("the flag {} is unknown", flag.name);
  }
  rule.action = RewriteRule::Action::kAnswer;
  rule.status = flag.is("g", "gone") ? 410 : 403;
  return {};
}

Result<> read_substitution(std::string_view text, RewriteRule& rule) {
  using enum RewriteRule::Action;
  if (text == "-" && rule.action == kSubstitute) rule.action = kNone;
  // Under Apache too, "-" with a redirect's status sends that status without a Location.
  if (text == "-" && rule.action == kRedirect) rule.action = kAnswer;
  if (text.ends_with('?')) rule.splits_at_last_mark = true;
  return parse_rewrite_text(text).map([&](Template read) { rule.substitution = std::move(read); });
}

Result<> read_rewrite_rule(const Statement& statement) {
  const std::vector<std::string> words = split_rewrite_words(statement.arguments);
  const auto flags = split_flags(words);
  if (!flags) return fail(flags.error());
  RewriteRule rule{.origin = statement.origin};
  for (const Flag& flag : *flags) {
    if (auto read = read_rule_flag(flag, rule, statement); !read) return read;
  }
  if (auto read = read_substitution(words[1], rule); !read) return read;

  std::string_view text = words[0];
  rule.is_negated = take_negation(text);
  auto pattern = statement.scope.patterns.compile(
      text, std::ranges::any_of(*flags, [](const Flag& flag) { return flag.is("nc", "nocase"); }));
  if (!pattern) return fail(pattern.error());
  rule.pattern = std::move(*pattern);
  rule.conditions = std::exchange(statement.scope.waiting_conditions, {});
  for (const Template& variable : rule.variables) {
    std::string_view assignment = leading_text(variable);
    statement.scope.config.variable_names.emplace(take_until(assignment, ':'));
  }
  rewriting_of(statement).rules.push_back(std::move(rule));
  return {};
}

Result<> read_rewrite_engine(const Statement& statement) {
  return parse_switch(statement.words.front()).map([&](bool is_on) {
    rewriting_of(statement).is_on = is_on;
  });
}

Result<> read_rewrite_base(const Statement& statement) {
  std::string base = statement.words.front();
  if (!base.starts_with('/')) return fail("it must begin with a slash");
  rewriting_of(statement).base = base.ends_with('/') ? base : base + '/';
  return {};
}

Result<> read_rewrite_options(const Statement& statement) {
  using enum RewriteOptions::Order;
  auto& stated = rewriting_of(statement).options;
  RewriteOptions& options = stated ? *stated : stated.emplace();
  for (const std::string& word : statement.words) {
    const std::string option = in_lower_case(word);
    if (option == "inherit" || option == "inheritbefore") {
      options.inherits = option == "inherit" ? kOwnFirst : kInheritedFirst;
    } else if (option == "inheritdown" || option == "inheritdownbefore") {
      options.hands_down = option == "inheritdown" ? kOwnFirst : kInheritedFirst;
    } else if (option == "ignoreinherit") {
      options.ignores_handed_down = true;
    } else if (option == "allownoslash") {
      options.allows_no_slash = true;
    } else if (option == "mergebase") {
      options.merges_base = true;
    } else {
      statement.note(fmt::format("{:.40} is skipped", word));
    }
  }
  return {};
}

enum class RedirectSource { kPrefix, kPattern };

// `words` come after the status. Without a path among them, it holds for the whole section.
Result<> add_redirection(const Statement& statement, int status, std::span<const std::string> words,
                         RedirectSource source) {
  const std::size_t targets = is_redirect(status) ? 1 : 0;
  if (words.size() < targets) return fail("it lacks its URL");
  if (words.size() > targets + 1) return fail("it has too many arguments");
  const std::string target = targets == 0 ? "" : words.back();
  Redirection redirection{.origin = statement.origin, .status = status};

  if (words.size() == targets) {
    if (source == RedirectSource::kPattern) return fail("it lacks an argument");
    auto text = parse_expression_text(target);
    if (!text) return fail(text.error());
    redirection.target = std::move(*text);
  } else if (source == RedirectSource::kPattern) {
    auto condition = statement.scope.patterns.matching({{Value::kUri}}, words.front());
    if (!condition) return fail(condition.error());
    redirection.condition = std::move(*condition);
    redirection.target = parse_replacement_text(target);
    redirection.escapes_target = true;
  } else {
    if (targets == 1 && !is_url(target) && !target.starts_with('/')) {
      return fail("its target is neither a URL nor a path");
    }
    std::string path = words.front();
    const auto are_slashes = [](char a, char b) { return a == '/' && b == '/'; };
    path.erase(std::unique(path.begin(), path.end(), are_slashes), path.end());
    redirection.condition = {Condition::Test::kLiesBelow, {{Value::kUri}}, literal(path)};
    redirection.target = {{.text = target},
                          {.value = Value::kEscaped, .argument = parse_replacement_text("$1")}};
  }
  statement.section().redirections.push_back(std::move(redirection));
  return {};
}

template <RedirectSource kSource>
Result<> read_redirect(const Statement& statement) {
  const auto status = parse_status(statement.words.front());
  return add_redirection(statement, status.value_or(302),
                         std::span{statement.words}.subspan(status ? 1 : 0), kSource);
}

template <int kStatus>
Result<> read_fixed_redirect(const Statement& statement) {
  return add_redirection(statement, kStatus, statement.words, RedirectSource::kPrefix);
}

}  // namespace

// Any of these can be what keeps a visitor from a file.
std::span<const DirectiveRow> rewrite_directives() {
  using enum OnError;
  static constexpr auto kRows = std::to_array<DirectiveRow>({
      {"RewriteEngine", 1, kManyWords, kRefuseDirectory, read_rewrite_engine},
      {"RewriteBase", 1, 1, kRefuseDirectory, read_rewrite_base},
      {"RewriteOptions", 1, kManyWords, kRefuseDirectory, read_rewrite_options},
      {"RewriteCond", 1, kManyWords, kRefuseDirectory, read_rewrite_condition},
      {"RewriteRule", 1, kManyWords, kRefuseDirectory, read_rewrite_rule},
      {"Redirect", 1, 3, kRefuseDirectory, read_redirect<RedirectSource::kPrefix>},
      {"RedirectMatch", 2, 3, kRefuseDirectory, read_redirect<RedirectSource::kPattern>},
      {"RedirectPermanent", 2, 2, kRefuseDirectory, read_fixed_redirect<301>},
      {"RedirectTemp", 2, 2, kRefuseDirectory, read_fixed_redirect<302>},
  });
  return kRows;
}

}  // namespace velocity::htaccess
