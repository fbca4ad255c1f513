#include "core/cache/purge_request.h"

#include "core/base/address_range.h"
#include "core/cache/fields.h"
#include "core/http/authority.h"

namespace velocity::cache {
namespace {

using Kind = Purge::Kind;

constexpr auto kTagMethods = std::to_array<std::string_view>({"PURGETAGS", "PURGEKEYS"});

bool names_tags(const Field& field) {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {"xkey-purge", "xkey-softpurge", "X-Drupal-Cache-Tags", "ApiPlatform-Ban-Regex"});
  return contains_ignoring_case(kTagFields, field.name) ||
         contains_ignoring_case(kOthers, field.name);
}

// Such as "\.", which preg_quote() makes, but not "\d".
bool begins_with_escaped_sign(std::string_view text) {
  return text.size() > 1 && text[0] == '\\' && !is_digit(text[1]) && !is_letter(text[1]);
}

// What clients put around a tag, so that it matches only as a whole.
bool take_boundary(std::string_view& rest) {
  constexpr auto kBoundaries =
      std::to_array<std::string_view>({"(^|,)", "(,|$)", "(,.+)?$", R"((^|\,))", R"(($|\,))",
                                       R"((^|\s))", R"((\s|$))", R"(($|\s))", R"(\b)"});
  const auto* found =
      std::ranges::find_if(kBoundaries, [rest](auto each) { return rest.starts_with(each); });
  if (found == kBoundaries.end()) return false;
  rest.remove_prefix(found->size());
  return true;
}

// The tags of "(^|,)(a|b)(,|$)", of "a|b" or of "a b", as a list. Nothing for an expression that is
// more than a choice of tags. A dot counts as itself, since Drupal does not escape it.
std::optional<std::string> read_tag_choice(std::string_view rest) {
  enum class Place { kBefore, kWithin, kAfterGroup };  // As to a tag.
  Place place = Place::kBefore;
  std::string list;
  while (!rest.empty()) {
    if (take_boundary(rest)) continue;
    const bool is_escaped = begins_with_escaped_sign(rest);
    const char c = rest[is_escaped ? 1 : 0];
    rest.remove_prefix(is_escaped ? 2 : 1);
    if (is_escaped || !is_one_of(c, R"(|()\^$*+?[]{})")) {
      if (place == Place::kAfterGroup) return std::nullopt;
      place = Place::kWithin;
      list.push_back(c);
    } else if (c == '|') {
      place = Place::kBefore;
      list.push_back(' ');
    } else if (c == ')') {
      place = Place::kAfterGroup;
    } else if (c != '(' || place != Place::kBefore) {
      return std::nullopt;
    }
  }
  return list;
}

Purge read_tags(std::string_view method, std::string_view value) {
  if (method == "BAN") {
    std::optional<std::string> list = read_tag_choice(value);
    return list ? Purge{Kind::kTag, std::move(*list)} : Purge{};
  }
  std::string list{value};
  if (is_one_of('|', value)) {  // Drupal's purgers can be set to send its lists with any method.
    std::ranges::replace(list, '|', ' ');
    list.append(" ").append(value);
  }
  return {Kind::kTag, std::move(list)};
}

// What all paths begin with that match the expression from their start.
std::string literal_start(std::string_view rest) {
  if (is_one_of('|', rest)) return "/";
  std::string start;
  while (!rest.empty()) {
    const bool is_escaped = begins_with_escaped_sign(rest);
    if (!is_escaped && is_one_of(rest[0], R"(.()\^$*+?[{)")) break;
    start.push_back(rest[is_escaped ? 1 : 0]);
    rest.remove_prefix(is_escaped ? 2 : 1);
  }
  if (!start.empty() && !rest.empty() && is_one_of(rest[0], "*?{")) start.pop_back();
  // Half of an escape would match no decoded path.
  if (const std::size_t sign = start.rfind('%'); sign < start.size() && sign + 3 > start.size())
    start.resize(sign);
  return start.starts_with('/') ? start : "/";
}

// A purger that knows only the server's address means any host.
std::string origin_of(const RequestHead& request) {
  const std::string_view host = trim(host_of(request.host), "[]");
  if (equals_ignoring_case(host, "localhost") || parse_address(host)) return "";
  return std::string{"http://"}.append(request.host);
}

Purge read_url(const RequestHead& request) {
  if (request.find("Clear-Cache")) return {};
  if (const auto url = request.find("X-Url"); url && request.method == "BAN")
    return {Kind::kPrefix, url->starts_with('^') ? literal_start(url->substr(1)) : "/"};

  const std::string_view target = request.target;
  if (request.method == "BAN" || request.find("X-Purge-Method") == "regex" || target.ends_with('*'))
    return {Kind::kPrefix, origin_of(request) + literal_start(target)};
  return {Kind::kUrl, origin_of(request).append(target)};
}

}  // namespace

bool is_purge_method(std::string_view method) {
  return method == "PURGE" || method == "BAN" || method == "URIBAN" ||
         std::ranges::count(kTagMethods, method) > 0;
}

Result<Purges> read_purge_request(const RequestHead& request) {
  Purges purges;
  for (const Field& field : request.fields) {
    if (names_tags(field)) purges.push_back(read_tags(request.method, field.value));
  }
  if (purges.empty()) {
    if (std::ranges::count(kTagMethods, request.method) > 0)
      return fail("this method needs a header with tags, such as X-Cache-Tags");
    purges.push_back(read_url(request));
  }
  const auto invalid = std::ranges::find_if_not(purges, &Purge::is_valid);
  if (invalid != purges.end()) return fail("a purge needs {}", invalid->expectation());
  return purges;
}

}  // namespace velocity::cache
