// The Decider's way to an upstream, which reads the path for itself and must not arrive at anything
// that the rules have not judged. It still gets the visitor's own spelling wherever that is safe,
// since many services tell "a%2Fb" from "a/b".
#include "core/http/path.h"
#include "core/http/syntax.h"
#include "core/routing/decision.h"
#include "core/routing/target.h"

namespace velocity {
namespace {

constexpr std::size_t kEscapeBytes = 3;

// Node takes a backslash for a slash, and Java's servers drop ";parameters" from each segment.
std::string read_loosely(std::string_view decoded) {
  std::string path;
  bool is_in_parameters = false;
  for (const char c : decoded) {
    const bool separates = c == '/' || c == '\\';
    is_in_parameters = !separates && (is_in_parameters || c == ';');
    if (is_in_parameters || (separates && path.ends_with('/'))) continue;
    path += separates ? '/' : c;
  }
  return path;
}

std::string without_parameters(std::string_view spelt) {
  std::string path;
  while (!spelt.empty()) {
    const std::size_t end = std::min(spelt.find(';'), spelt.size());
    path += spelt.substr(0, end);
    spelt.remove_prefix(std::min(spelt.find('/', end), spelt.size()));
  }
  return path;
}

bool has_dot_segment(std::string_view decoded) {
  const std::string path = read_loosely(decoded) + '/';
  return path.find("/./") != std::string::npos || path.find("/../") != std::string::npos;
}

// Some servers strip a no-break space from the end of a path.
bool needs_escape(char c) { return c == '\\' || static_cast<unsigned char>(c) > '~'; }

// What follows `prefix` in the path, as it is sent on.
std::string spell_rest(const Visit& visit, std::string_view prefix) {
  std::string sent{visit.target.substr(0, visit.target.find('?'))};
  // After two slashes, a parser of URLs expects a host.
  if (const std::string decoded = url_decode(sent, '+');
      has_dot_segment(decoded) || decoded.starts_with("//") || !decoded.starts_with(prefix)) {
    sent = encode_path(visit.path);
  }
  std::string_view rest = sent;
  for (std::size_t left = prefix.size(); left > 0; --left)
    rest.remove_prefix(rest.front() == '%' ? kEscapeBytes : 1);

  std::string spelt;
  for (const char c : rest) {
    if (needs_escape(c)) {
      spelt += encode_path({&c, 1});
    } else {
      spelt += c;
    }
  }
  return spelt;
}

std::string replace_prefix(const Visit& visit, const route::Proxy& route) {
  std::string rest = spell_rest(visit, route.prefix);
  if (route.replacement.ends_with('/')) {
    rest.erase(0, rest.find_first_not_of('/'));
  } else if (route.prefix.ends_with('/') && !rest.empty()) {
    rest.insert(0, 1, '/');
  }
  return fmt::format("{}{}{}", route.replacement, rest, query_suffix(visit.target));
}

// Up to the end of what the rule's expression has matched.
std::string_view matched_prefix(const Rule& rule, std::string_view path) {
  if (!rule.path) return path.substr(0, 1);
  const std::string_view match = rule.path->groups_in(path).front();
  return match.empty() ? "" : path.substr(0, match.data() + match.size() - path.data());
}

bool is_plain_spelling(const Visit& visit) {
  return visit.target.substr(0, visit.target.find('?')) == visit.path &&
         std::ranges::none_of(visit.path, [](char c) { return c == ';' || needs_escape(c); });
}

// Nothing if the upstream could take a part of its path for a step upwards.
std::optional<route::Proxy> aim_at_upstream(const Rule& rule, const Visit& visit,
                                            std::string& url) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  route::Proxy route{.upstream = &*rule.upstream, .target = visit.target};
  if (rule.target.empty() && is_plain_spelling(visit)) return route;

  if (is_whole_target(rule.target)) {
    const Pattern::Groups groups = rule.path ? rule.path->groups_in(visit.path) : Pattern::Groups{};
    std::string_view query = visit.target;
    take_until(query, '?');
    auto expanded = expand_target(rule.target, {groups, visit.host, query});
    if (!expanded) return std::nullopt;
    url = std::move(*expanded);
  } else {
    route.replacement = rule.target;
    if (!rule.target.empty()) route.prefix = matched_prefix(rule, visit.path);
    url = replace_prefix(visit, route);
  }
  route.target = url;
  if (has_dot_segment(url_decode(url.substr(0, url.find('?')), '+'))) return std::nullopt;
  return route;
}

// The other paths of the site for which an upstream could take the request's.
std::vector<std::string> other_readings(const Visit& visit, const route::Proxy& route) {
  // With "^/api" replaced by "/", /apiadmin is another name for /api/admin.
  const bool splits_segment = route.replacement.ends_with('/') && !route.prefix.ends_with('/');
  std::vector<std::string> readings;
  if (!splits_segment && visit.path.find_first_of(";\\") == std::string_view::npos) return readings;

  const auto add = [&](std::string_view rest) {
    std::string path =
        read_loosely(fmt::format("{}{}{}", route.prefix, splits_segment ? "/" : "", rest));
    if (path != visit.path && std::ranges::count(readings, path) == 0)
      readings.push_back(std::move(path));
  };
  add(visit.path.substr(route.prefix.size()));
  // Tomcat drops parameters before it decodes, so an escaped slash does not end one.
  add(url_decode(without_parameters(spell_rest(visit, route.prefix)), '+'));
  return readings;
}

}  // namespace

void Decider::route_to_upstream(const Rule& rule, const Visit& visit, Decision& decision) {
  const std::optional<route::Proxy> found = aim_at_upstream(rule, visit, url_);
  decision.route = found ? Route{*found} : route::Status{400};
  // Like a rewrite, it has cut the list short, but must not lift a later password.
  if (!found || !try_again(visit.path, Refusals::kNone, visit, decision)) return;

  const std::vector<std::string> readings = other_readings(visit, *found);
  for (const std::string& path : readings) {
    if (!try_again(path, Refusals::kAll, visit, decision) ||
        !try_again(path, Refusals::kNone, visit, decision)) {
      return;
    }
  }
  routed_path_ = visit.path;
  judge_proxied(visit, decision);
  for (const std::string& path : readings) {
    if (!std::holds_alternative<route::Proxy>(decision.route)) return;
    routed_path_ = path;
    judge_proxied(visit, decision);
  }
}

}  // namespace velocity
