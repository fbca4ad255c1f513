#include "core/routing/conditions.h"

#include <algorithm>

#include "core/http/cookies.h"
#include "core/http/path.h"
#include "core/http/syntax.h"

namespace velocity {
namespace {

// The key in $_GET or $_COOKIE: "a_b" for " a.b", "a[b" and "a b[c]".
std::string php_key_of(std::string_view name) {
  name = name.substr(0, name.find('\0'));
  name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
  const std::size_t bracket = name.find('[');
  const bool is_array = name.find(']', bracket) != std::string_view::npos;
  std::string key{is_array ? name.substr(0, bracket) : name};
  std::ranges::replace_if(
      key, [](char c) { return is_one_of(c, " .["); }, '_');
  return key;
}

void for_each_cookie_value(std::span<const Field> fields, std::string_view key, auto visit) {
  for_each_cookie(fields, [&](std::string_view pair) {
    pair.remove_prefix(std::min(pair.find_first_not_of(" \t\v\f"), pair.size()));
    if (php_key_of(take_until(pair, '=')) == key) visit(url_decode(pair, '+'));
  });
}

void for_each_parameter(std::string_view query, std::string_view key, auto visit) {
  while (!query.empty()) {
    std::string_view pair = take_until(query, '&');
    if (php_key_of(url_decode(take_until(pair, '='), ' ')) == key) visit(url_decode(pair, ' '));
  }
}

}  // namespace

bool lists_method(std::span<const std::string> methods, std::string_view method) {
  return contains_ignoring_case(methods, method) ||
         (equals_ignoring_case(method, "HEAD") && contains_ignoring_case(methods, "GET"));
}

Match match(const ValueCondition& condition, std::span<const Field> fields,
            std::string_view query) {
  std::optional<Match> so_far;
  const auto consider = [&](std::string_view value) {
    if (so_far == Match::kGaveUp) return;
    const auto outcome =
        condition.value ? condition.value->search(value) : Pattern::Outcome::kFound;
    const Match own = outcome == Pattern::Outcome::kFound ? Match::kYes : Match::kNo;
    so_far = so_far.value_or(own) == own ? own : Match::kMixed;
    if (outcome == Pattern::Outcome::kGaveUp) so_far = Match::kGaveUp;
  };

  using enum ValueCondition::Source;
  if (condition.source == kCookie)
    for_each_cookie_value(fields, php_key_of(condition.name), consider);
  if (condition.source == kQuery) for_each_parameter(query, php_key_of(condition.name), consider);
  if (condition.source == kHeader) {
    for (const Field& field : fields) {
      if (equals_ignoring_case(field.name, condition.name)) consider(field.value);
    }
  }

  const Match found = so_far.value_or(Match::kNo);
  if (!condition.is_negated || found == Match::kMixed || found == Match::kGaveUp) return found;
  return found == Match::kYes ? Match::kNo : Match::kYes;
}

}  // namespace velocity
