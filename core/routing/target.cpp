#include "core/routing/target.h"

#include "core/http/path.h"
#include "core/http/syntax.h"
#include "core/routing/names.h"

namespace velocity {
namespace {

constexpr std::string_view kHostVariable = "$host";

std::string encode_query_value(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (is_letter(c) || is_digit(c) || is_one_of(c, "/-._~")) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

// As nginx's $host: in lower case, and without a port or a last dot.
std::string bare_host(std::string_view host) {
  std::string name{host.substr(0, host.starts_with('[') ? host.find(']') + 1 : host.find(':'))};
  if (name.ends_with('.')) name.pop_back();
  std::ranges::transform(name, name.begin(), to_lower);
  return name;
}

// Whether what is appended to `url` would still be part of its host.
bool ends_in_authority(std::string_view url) {
  return !url.starts_with('/') && url.find('/', url.find("://") + 3) == std::string_view::npos;
}

// In "https://example.com$1", the group must not lengthen the host.
std::string path_piece(std::string_view url, std::string_view text) {
  const bool needs_slash = !text.empty() && !text.starts_with('/') && ends_in_authority(url);
  return (needs_slash ? "/" : "") + encode_path(text);
}

bool has_parent_segment(std::string_view url) {
  const std::string_view path = url.substr(0, url.find_first_of("?#"));
  return path.ends_with("/..") || path.find("/../") != std::string_view::npos;
}

// As under nginx, a target that ends in '?' drops the visitor's query.
void add_query(std::string& url, std::string_view target, std::string_view query) {
  const std::size_t end = std::min(url.find('#'), url.size());
  if (take_until(target, '#').ends_with('?')) {
    url.erase(end - 1, 1);
  } else if (!query.empty()) {
    url.insert(end, fmt::format("{}{}", url.find('?') < end ? '&' : '?', query));
  }
}

Result<> check_variables(std::string_view target, std::size_t groups) {
  for (auto at = target.find('$'); at != std::string_view::npos; at = target.find('$', at + 1)) {
    const std::string_view rest = target.substr(at);
    if (rest.starts_with(kHostVariable)) continue;
    if (rest.size() < 2 || rest[1] < '1' || rest[1] > '9') {
      return fail("has an unknown variable; there are $1 to $9 and $host, and %24 is a dollar");
    }
    if (std::cmp_greater(rest[1] - '0', groups)) {
      return fail("uses {}, but the rule's path has no such group", rest.substr(0, 2));
    }
  }
  return {};
}

bool has_form(std::string_view target, const char* expression) {
  return Pattern::compile(expression)->is_found_in(target);
}

}  // namespace

Result<> check_target(const Rule& rule) {
  const std::string& target = rule.target;
  if (!has_form(target, "^(?:[!-$&-~]|%(?!00)[[:xdigit:]]{2})++$")) {
    return fail("is not a URL: write a blank, a % and any letter beyond ASCII as %XX");
  }
  if (auto checked = check_variables(target, rule.path ? rule.path->group_count() : 0); !checked) {
    return checked;
  }
  if (has_parent_segment(target)) return fail("has a .. in its path");
  if (rule.ending == Rule::Ending::kRedirect) {
    if (has_form(target,
                 R"(^(/(?![/\\])|\$\d|(?i:https?)://(\$host|[^/?#$])++(\$\d)*([/?#]|$)))")) {
      return {};
    }
    return fail("is neither a path nor an http(s) URL whose host is fixed or $host");
  }
  if (has_form(target, "^[^?]*://|#")) return fail("is not a path on this site");
  if (rule.ending == Rule::Ending::kScript && !is_script_name(target.substr(0, target.find('?')))) {
    return fail("is not a .php file; rewrite can add a PATH_INFO");
  }
  return {};
}

std::optional<std::string> expand_target(std::string_view target, const TargetInputs& inputs) {
  std::string url = target.starts_with('$') ? "/" : "";
  for (std::string_view rest = target; !rest.empty();) {
    const std::string_view literal = rest.substr(0, rest.find('$'));
    url += literal;
    rest.remove_prefix(literal.size());
    if (rest.empty()) break;

    const bool is_past_path = url.find_first_of("?#") != std::string::npos;
    if (rest.starts_with(kHostVariable)) {
      const std::string host = bare_host(inputs.host);
      url += !is_past_path && ends_in_authority(url) ? host : encode_query_value(host);
      rest.remove_prefix(kHostVariable.size());
    } else {
      const std::string_view group = inputs.groups.at(rest[1] - '0');
      url += is_past_path ? encode_query_value(group) : path_piece(url, group);
      rest.remove_prefix(2);
    }
  }
  if (has_parent_segment(url)) return std::nullopt;
  // A browser would take the rest for a host.
  while (url.starts_with("//") || url.starts_with("/\\")) url.erase(1, 1);
  add_query(url, target, inputs.query);
  return url;
}

}  // namespace velocity
