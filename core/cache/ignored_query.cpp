#include "core/cache/ignored_query.h"

#include "core/http/authority.h"

namespace velocity::cache {
namespace {

bool is_named(std::string_view parameter, Names names) {
  const std::string_view name = take_until(parameter, '=');
  return std::ranges::any_of(names, [name](std::string_view each) {
    return each.ends_with('*') ? name.starts_with(each.substr(0, each.size() - 1)) : name == each;
  });
}

std::string_view site_of(std::string_view authority) {
  const std::string_view host = host_of(authority);
  return host.substr(starts_with_ignoring_case(host, "www.") ? 4 : 0);
}

bool stays_on_site(std::string_view location, std::string_view authority) {
  for (const std::string_view start : {"//", "http://", "https://"}) {
    if (!starts_with_ignoring_case(location, start)) continue;
    location.remove_prefix(start.size());
    return equals_ignoring_case(site_of(location.substr(0, location.find_first_of("/?#"))),
                                site_of(authority));
  }
  return location.starts_with('/');
}

}  // namespace

std::optional<Split> split_query(std::string_view query, Names ignored_names) {
  bool ignores_any = false;
  for (std::string_view rest = query; !rest.empty() && !ignores_any;)
    ignores_any = is_named(take_until(rest, '&'), ignored_names);
  if (!ignores_any) return std::nullopt;

  Split split;
  while (!query.empty()) {
    const std::string_view parameter = take_until(query, '&');
    std::string& part = is_named(parameter, ignored_names) ? split.ignored : split.kept;
    part.append(part.empty() ? "" : "&").append(parameter);
  }
  return split;
}

std::optional<Split> split_url(std::string_view url, Names ignored_names) {
  if (ignored_names.empty()) return std::nullopt;
  const std::string_view path = take_until(url, '?');
  std::optional<Split> split = split_query(url, ignored_names);
  if (split) split->kept = std::string{path}.append(split->kept.empty() ? "" : "?") + split->kept;
  return split;
}

std::optional<std::string> restore_query(std::string_view location, std::string_view ignored,
                                         std::string_view authority) {
  if (!stays_on_site(location, authority)) return std::nullopt;
  const std::string_view url = location.substr(0, location.find('#'));
  return std::string{url}
      .append(url.find('?') == std::string_view::npos ? "?" : "&")
      .append(ignored)
      .append(location.substr(url.size()));
}

}  // namespace velocity::cache
