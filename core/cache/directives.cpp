#include "core/cache/directives.h"

#include "core/http/syntax.h"

namespace velocity::cache {
namespace {

// Up to the next comma outside quotes, or the semicolon that scripts put in its place. A quote that
// never closes hides nothing.
std::string_view take_directive(std::string_view& rest) {
  std::size_t end = rest.find_first_of(",;\"");
  if (end != std::string_view::npos && rest[end] == '"') {
    const std::size_t closing = rest.find('"', end + 1);
    end = rest.find_first_of(",;", closing == std::string_view::npos ? end : closing);
  }
  const std::string_view directive = rest.substr(0, end);
  rest.remove_prefix(std::min(rest.size(), directive.size() + 1));
  return directive;
}

void note_directive(std::string_view directive, Directives& found) {
  // Several, where a script has left out the commas.
  const std::string_view names = trim(take_until(directive, '='));
  const auto is = [names](std::string_view wanted) {
    for (std::string_view rest = names; !rest.empty();) {
      if (equals_ignoring_case(take_until(rest, ' '), wanted)) return true;
    }
    return false;
  };
  const auto note_seconds = [&](std::optional<std::chrono::seconds>& least) {
    const auto given =
        parse_delta_seconds(trim(directive, " \t\"")).value_or(std::chrono::seconds::zero());
    least = std::min(given, least.value_or(given));
  };
  if (is("max-age")) note_seconds(found.max_age);
  if (is("s-maxage")) note_seconds(found.s_maxage);
  if (is("stale-while-revalidate")) note_seconds(found.stale_while_revalidate);
  found.no_store |= is("no-store");
  found.no_cache |= is("no-cache");
  found.is_private |= is("private");
  found.must_revalidate |= is("must-revalidate") || is("proxy-revalidate");
}

}  // namespace

Directives read_directives(std::span<const Field> fields) {
  Directives found;
  for (const Field& field : fields) {
    if (!equals_ignoring_case(field.name, "Cache-Control")) continue;
    for (std::string_view rest = field.value; !rest.empty();) {
      note_directive(take_directive(rest), found);
    }
  }
  return found;
}

// Section 1.2.2: too large a number counts as the largest.
std::optional<std::chrono::seconds> parse_delta_seconds(std::string_view text) {
  if (text.empty() || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  return std::chrono::seconds{
      parse_number<std::int32_t>(text).value_or(std::numeric_limits<std::int32_t>::max())};
}

}  // namespace velocity::cache
