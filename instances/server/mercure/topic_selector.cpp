#include "instances/server/mercure/topic_selector.h"

#include <array>
#include <cstdint>
#include <optional>

#include "core/http/syntax.h"
#include "core/push/limits.h"

namespace velocity::mercure {
namespace {

// What stands in braces, as far as matching needs it. As in the reference hub, the names of
// variables and the lengths of their prefixes restrict nothing.
struct Expression {
  static constexpr unsigned kAny = UINT16_MAX - 1;

  char first = '\0';  // Comes before the values, if there are any.
  char separator = ',';
  unsigned separators_max = 0;
  bool allows_reserved = false;
  bool allows_pairs = false;

  [[nodiscard]] bool allows(char c) const {
    return is_letter(c) || is_digit(c) || is_one_of(c, "-._~,") || (allows_pairs && c == '=') ||
           (allows_reserved && is_one_of(c, ":/?#[]@!$&'()*+;="));
  }
};

bool starts_with_escape(std::string_view text) {
  return text.size() >= 3 && text[0] == '%' &&
         parse_number<std::uint8_t>(text.substr(1, 2), 16).has_value();
}

// Whether it is made of such characters and of escapes.
bool consists_of(std::string_view text, auto is_allowed) {
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text[0] == '%' ? !starts_with_escape(text) : !is_allowed(text[0])) return false;
  }
  return true;
}

// RFC 6570, section 2.1, with the apostrophe that its errata allow.
bool is_literal(std::string_view text) {
  return consists_of(text, [](char c) { return !is_control(c) && !is_one_of(c, " \"<>\\^`{|}"); });
}

// Section 2.3.
bool is_variable_name(std::string_view name) {
  const auto is_allowed = [](char c) { return is_letter(c) || is_digit(c) || is_one_of(c, "_."); };
  return !name.empty() && !name.starts_with('.') && !name.ends_with('.') &&
         name.find("..") == std::string_view::npos && consists_of(name, is_allowed);
}

// Section 2.4.1.
bool is_prefix_length(std::string_view text) {
  return text.size() <= 4 && !text.starts_with('0') &&
         parse_number<std::uint16_t>(text).has_value();
}

std::optional<Expression> parse_expression(std::string_view text) {
  if (text.empty() || text.ends_with(',')) return std::nullopt;
  Expression expression;
  if (const char sign = text.front(); is_one_of(sign, "+#./;?&")) {
    text.remove_prefix(1);
    expression.first = sign == '+' ? '\0' : sign;
    expression.allows_reserved = is_one_of(sign, "+#");
    expression.allows_pairs = is_one_of(sign, ";?&");
    if (!expression.allows_reserved) expression.separator = sign == '?' ? '&' : sign;
  }

  unsigned variables = 0;
  bool explodes = false;
  do {
    std::string_view name = take_until(text, ',');
    if (name.ends_with('*')) {
      explodes = true;
      name.remove_suffix(1);
    } else if (const std::size_t colon = name.find(':'); colon != std::string_view::npos) {
      if (!is_prefix_length(name.substr(colon + 1))) return std::nullopt;
      name = name.substr(0, colon);
    }
    if (!is_variable_name(name)) return std::nullopt;
    ++variables;
  } while (!text.empty());
  expression.allows_pairs |= explodes;
  expression.separators_max =
      explodes ? Expression::kAny : std::min(variables - 1, Expression::kAny);
  return expression;
}

// Calls the two with its parts in turn. False if it is no template, or one of them returns false.
bool walk_template(std::string_view text, auto on_literal, auto on_expression) {
  while (!text.empty()) {
    const std::string_view literal = text.substr(0, text.find('{'));
    if (!literal.empty() && !on_literal(literal)) return false;
    text.remove_prefix(literal.size());
    if (text.empty()) break;
    const std::size_t end = text.find('}');
    const auto expression =
        end != std::string_view::npos ? parse_expression(text.substr(1, end - 1)) : std::nullopt;
    if (!expression || !on_expression(*expression)) return false;
    text.remove_prefix(end + 1);
  }
  return true;
}

// The places in a topic at which the parts of a template so far can end.
class Ends {
 public:
  explicit Ends(std::string_view topic) : topic_{topic} {
    std::fill_n(is_end_.begin(), topic.size() + 1, false);
    is_end_[0] = true;
  }

  bool pass(std::string_view literal) {
    bool has_any = false;
    for (std::size_t at = topic_.size() + 1; at-- > 0;) {
      is_end_[at] = at >= literal.size() && is_end_[at - literal.size()] &&
                    topic_.substr(at - literal.size()).starts_with(literal);
      has_any |= is_end_[at];
    }
    return has_any;
  }

  // An expression may also stand for nothing, so no end is ever lost here.
  void pass(const Expression& expression) {
    constexpr std::uint16_t kOutside = UINT16_MAX;
    // For each place within the expression's values, the fewest separators before it.
    std::array<std::uint16_t, push::kNameBytesMax + 1> separators;
    std::fill_n(separators.begin(), topic_.size() + 1, kOutside);
    const auto reach = [&](std::size_t at, unsigned count) {
      separators[at] = std::min(separators[at], static_cast<std::uint16_t>(count));
    };
    for (std::size_t at = 0; at <= topic_.size(); ++at) {
      const std::string_view rest = topic_.substr(at);
      if (is_end_[at] && expression.first == '\0') reach(at, 0);
      if (is_end_[at] && expression.first != '\0' && rest.starts_with(expression.first))
        reach(at + 1, 0);
      const unsigned count = separators[at];
      if (count == kOutside) continue;
      is_end_[at] = true;
      if (rest.empty()) break;
      if (expression.allows(rest[0])) reach(at + 1, count);
      if (starts_with_escape(rest)) reach(at + 3, count);
      if (rest[0] == expression.separator && count < expression.separators_max)
        reach(at + 1, count + 1);
    }
  }

  [[nodiscard]] bool cover_topic() const { return is_end_[topic_.size()]; }

 private:
  std::string_view topic_;
  std::array<bool, push::kNameBytesMax + 1> is_end_;
};

std::size_t prefix_bytes_of(std::string_view text) {
  if (text == "*") return 0;
  const auto accept = [](const Expression& /*part*/) { return true; };
  return walk_template(text, is_literal, accept) ? std::min(text.find('{'), text.size())
                                                 : text.size();
}

}  // namespace

TopicSelector::TopicSelector(std::string text)
    : text_{std::move(text)}, prefix_bytes_{prefix_bytes_of(text_)} {}

std::size_t TopicSelector::cost() const {
  return is_exact() ? 0 : std::ranges::count(text_, '{') + (text_.size() - prefix_bytes_) / 64;
}

bool TopicSelector::matches(std::string_view topic) const {
  if (topic == text_ || text_ == "*") return true;
  if (is_exact() || !topic.starts_with(prefix()) || topic.size() > push::kNameBytesMax)
    return false;
  Ends ends{topic.substr(prefix_bytes_)};
  const auto on_literal = [&](std::string_view literal) { return ends.pass(literal); };
  const auto on_expression = [&](const Expression& expression) {
    ends.pass(expression);
    return true;
  };
  return walk_template(std::string_view{text_}.substr(prefix_bytes_), on_literal, on_expression) &&
         ends.cover_topic();
}

bool any_matches(std::span<const TopicSelector> selectors, std::string_view topic) {
  return std::ranges::any_of(selectors, [topic](const auto& each) { return each.matches(topic); });
}

}  // namespace velocity::mercure
