#include "core/htaccess/engine/cookies.h"

#include <fmt/core.h>

#include <array>

#include "core/http/date.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {

void add_cookie(std::string_view flag, std::time_t now, std::vector<std::string>& cookies) {
  constexpr std::size_t kCookiesMax = 50;
  const char separator = flag.starts_with(';') ? ';' : ':';
  std::array<std::string_view, 8> parts;
  for (std::string_view& part : parts) {
    while (part.empty() && !flag.empty()) part = take_until(flag, separator);
  }
  const auto& [name, value, domain, minutes, path, secure, http_only, same_site] = parts;
  const std::string start = fmt::format("{}=", name);
  const auto has_name = [&](const std::string& cookie) { return cookie.starts_with(start); };
  if (domain.empty() || cookies.size() == kCookiesMax || std::ranges::any_of(cookies, has_name)) {
    return;
  }

  std::string cookie = start;
  // A visitor's text must not add an attribute.
  for (const char c : value) cookie += c == ';' ? std::string{"%3b"} : std::string{c};
  cookie += fmt::format("; path={}; domain={}", path.empty() ? "/" : path, domain);
  if (const std::time_t lifetime = parse_number<std::int32_t>(minutes).value_or(0)) {
    cookie += "; expires=" + format_http_date(std::max<std::time_t>(0, now + 60 * lifetime));
  }
  const auto says = [](std::string_view word, std::string_view attribute) {
    return contains_ignoring_case(std::array<std::string_view, 3>{"1", "true", attribute}, word);
  };
  if (says(secure, "secure")) cookie += "; secure";
  if (says(http_only, "HttpOnly")) cookie += "; HttpOnly";
  if (!contains_ignoring_case(std::array{"", "0", "false"}, same_site)) {
    cookie.append("; SameSite=").append(same_site);
  }
  cookies.push_back(std::move(cookie));
}

}  // namespace velocity::htaccess
