#include "core/htaccess/parser/expression.h"

#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, PatternCompiler& patterns)
      : rest_{text}, patterns_{patterns} {}

  Result<Condition> parse_whole() {
    auto condition = parse_list(Test::kAny, 0);
    if (condition && !trim(rest_).empty()) return unexpected_text();
    return condition;
  }

 private:
  using Test = Condition::Test;

  // Alternatives, each of which is a list of what must all hold.
  Result<Condition> parse_list(Test test, unsigned depth) {
    const bool is_any = test == Test::kAny;
    Condition list{test};
    do {
      auto item = is_any ? parse_list(Test::kAll, depth) : parse_item(depth);
      if (!item) return item;
      list.children.push_back(std::move(*item));
    } while (take(is_any ? "||" : "&&") || take_name(is_any ? "or" : "and"));
    return list.children.size() == 1 ? std::move(list.children.front()) : std::move(list);
  }

  Result<Condition> parse_item(unsigned depth) {
    if (depth > kNestingMax) return fail("it is nested more than {} deep", kNestingMax);
    if (take("!") || take_name("not")) return parse_item(depth + 1).map(negated);
    if (take_name("true")) return Condition{};
    if (take_name("false")) return negated({});
    if (take("(")) {
      auto inner = parse_list(Test::kAny, depth + 1);
      return !inner || take(")") ? inner : unexpected_text();
    }
    if (rest_.size() > 1 && rest_[0] == '-' && is_letter(rest_[1])) return parse_unary(depth);
    return parse_word(depth).and_then(
        [&](Template subject) { return parse_binary(std::move(subject), depth); });
  }

  Result<Condition> parse_unary(unsigned depth) {
    take("-");
    const std::string_view name = take_any_name();
    auto word = parse_word(depth);
    if (!word) return fail(word.error());
    if (name == "z") return equal_to(std::move(*word), {});
    if (name == "n") return negated(equal_to(std::move(*word), {}));
    if (name == "T") return Condition{Test::kIsTrue, std::move(*word)};
    if (name == "R") return in_network({{Value::kClientAddress}}, *word);
    const auto test = name.size() == 1 ? file_test(name.front()) : std::nullopt;
    if (!test) return fail("the operator -{} is unknown", name);
    return Condition{*test, std::move(*word)};
  }

  Result<Condition> parse_binary(Template subject, unsigned depth) {
    if (take("=~")) return parse_match(std::move(subject));
    if (take("!~")) return parse_match(std::move(subject)).map(negated);
    std::string_view name = take_while([](char c) { return is_one_of(c, "=!<>"); });
    const bool is_word = name.empty();
    if (is_word) {
      take("-");
      name = take_any_name();
    }
    if (name.empty()) return unexpected_text();
    if (name == "in") return parse_set(subject, depth);

    auto operand = parse_word(depth);
    if (!operand) return fail(operand.error());
    using enum Comparison::Order;
    if (const auto comparison = parse_comparison(name, is_word ? kNumbers : kBytes)) {
      Condition compares = equal_to(std::move(subject), std::move(*operand));
      compares.comparison = *comparison;
      return compares;
    }
    if (name == "ipmatch") return in_network(std::move(subject), *operand);
    if (name != "strmatch" && name != "strcmatch" && name != "fnmatch") {
      return fail("the operator {} is unknown", name);
    }
    const std::string* wildcards = constant_of(*operand);
    if (wildcards == nullptr) return fail("-{} needs a fixed pattern", name);
    return patterns_.matching(std::move(subject),
                              from_wildcards(*wildcards, name == "fnmatch" ? "[^/]" : "."),
                              name == "strcmatch");
  }

  // /text/i or m#text#i
  Result<Condition> parse_match(Template subject) {
    if ((!take("m") && !rest_.starts_with('/')) || rest_.empty()) return unexpected_text();
    const auto text = take_delimited();
    if (!text) return fail("a regular expression is not closed");
    const bool ignores_case = rest_.starts_with('i');
    if (ignores_case) rest_.remove_prefix(1);
    return patterns_.matching(std::move(subject), *text, ignores_case);
  }

  Result<Condition> parse_set(const Template& subject, unsigned depth) {
    if (!take("{")) return unexpected_text();
    Condition set{Test::kIsOneOf, subject};
    do {
      auto member = parse_word(depth);
      if (!member) return fail(member.error());
      set.children.push_back({.operand = std::move(*member)});
    } while (take(","));
    if (!take("}")) return unexpected_text();
    return set;
  }

  Result<Template> parse_word(unsigned depth) {
    if (depth > kNestingMax) return fail("it is nested more than {} deep", kNestingMax);
    Template word;
    do {
      auto piece = parse_piece(depth);
      if (!piece) return piece;
      std::ranges::move(*piece, std::back_inserter(word));
    } while (take("."));
    return word;
  }

  Result<Template> parse_piece(unsigned depth) {
    rest_ = trim(rest_);
    if (rest_.starts_with('\'') || rest_.starts_with('"')) {
      const auto text = take_delimited();
      if (!text) return fail("a quote is not closed");
      return parse_expression_text(*text);
    }
    if (rest_.starts_with("%{")) {
      const std::size_t end = find_closing_brace(rest_.substr(1));
      if (end == std::string_view::npos) return fail("a brace is not closed");
      return parse_expression_text(take_bytes(end + 2));
    }
    if (rest_.size() > 1 && rest_[0] == '$' && is_digit(rest_[1])) {
      return parse_expression_text(take_bytes(2));
    }
    const std::string_view number = take_while([](char c) { return is_digit(c) || c == '-'; });
    if (!number.empty()) return literal(number);

    const std::string_view function = take_any_name();
    if (function.empty() || !take("(")) return unexpected_text();
    auto argument = parse_word(depth + 1);
    if (!argument) return argument;
    if (!take(")")) return unexpected_text();
    return call_function(function, std::move(*argument)).map([](Part call) {
      return Template{std::move(call)};
    });
  }

  static Result<Condition> in_network(Template subject, const Template& network) {
    const std::string* text = constant_of(network);
    if (text == nullptr) return fail("the range of addresses must be fixed");
    return parse_network(*text).map([&](AddressRange range) {
      return Condition{.test = Test::kIsInNetworks,
                       .subject = std::move(subject),
                       .networks = {std::move(range)}};
    });
  }

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view take_bytes(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take_while(bool (*belongs)(char)) {
    rest_ = trim(rest_);
    return take_bytes(std::ranges::find_if_not(rest_, belongs) - rest_.begin());
  }

  std::string_view take_any_name() {
    return take_while([](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
  }

  bool take_name(std::string_view name) {
    const std::string_view before = trim(rest_);
    if (take_any_name() == name) return true;
    rest_ = before;
    return false;
  }

  // What stands between the first character and its next appearance without a backslash.
  std::optional<std::string_view> take_delimited() {
    for (std::size_t at = 1; at < rest_.size(); ++at) {
      if (rest_[at] == rest_.front()) return take_bytes(at + 1).substr(1, at - 1);
      if (rest_[at] == '\\') ++at;
    }
    return std::nullopt;
  }

  [[nodiscard]] tl::unexpected<Error> unexpected_text() const {
    if (trim(rest_).empty()) return fail("its expression ends too early");
    return fail("its expression is wrong at \"{:.20}\"", trim(rest_));
  }

  std::string_view rest_;
  PatternCompiler& patterns_;
};

}  // namespace

Result<Condition> parse_expression(std::string_view text, PatternCompiler& patterns) {
  return ExpressionParser{text, patterns}.parse_whole();
}

}  // namespace velocity::htaccess
