#include "instances/server/admin/logins.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "core/crypto/hmac.h"
#include "core/http/cookies.h"
#include "instances/server/admin/access.h"

namespace velocity::admin {
namespace {

constexpr std::string_view kLoginCookie = "velocity_login";
// The panel's script cannot remove the login's cookie, so it sets this one beside it.
constexpr std::string_view kLogoutCookie = "velocity_logout";
// An application on the same host can add cookies of the same name.
constexpr std::size_t kCookiesTried = 4;

// Browsers keep one set of cookies for all ports of a host, so each server there needs its own
// names.
std::string cookie_name(std::string_view stem, const RequestHead& request) {
  const std::size_t colon = request.host.rfind(':');
  const auto port = colon == std::string_view::npos
                        ? std::nullopt
                        : parse_number<std::uint16_t>(request.host.substr(colon + 1));
  return port ? fmt::format("{}_{}", stem, *port) : std::string{stem};
}

std::vector<std::string_view> find_cookies(std::string_view stem, const RequestHead& request) {
  const std::string name = cookie_name(stem, request);
  std::vector<std::string_view> values;
  for_each_cookie(request.fields, [&](std::string_view cookie) {
    cookie = trim(cookie);
    if (take_until(cookie, '=') == name && values.size() < kCookiesTried) values.push_back(cookie);
  });
  return values;
}

std::string cookie_line(const RequestHead& request, std::string_view value,
                        std::chrono::seconds lifetime, bool secure) {
  return fmt::format("{}={}; Max-Age={}; Path=/Q/; HttpOnly; SameSite=Strict{}",
                     cookie_name(kLoginCookie, request), value, lifetime.count(),
                     secure ? "; Secure" : "");
}

}  // namespace

std::string Logins::begin(const RequestHead& request, std::time_t now, bool secure) {
  end(request, now, secure);  // The browser drops that cookie, so no logout could name it.
  const std::uint64_t number = ++table_.last_login;
  place_of(number) = number;
  return cookie_line(request, cookie_value(number, now + kLifetime.count()), kLifetime, secure);
}

std::string Logins::end(const RequestHead& request, std::time_t now, bool secure) {
  for (std::uint64_t number : in_force(request, now)) {
    place_of(number).compare_exchange_strong(number, 0);
  }
  return cookie_line(request, "", {}, secure);
}

bool Logins::admit(const RequestHead& request, std::time_t now) {
  if (!find_cookies(kLogoutCookie, request).empty()) end(request, now, false);
  return !in_force(request, now).empty();
}

// With the server's secret in it, a cookie is no means to test guesses of the token. Empty if it
// cannot be signed.
std::string Logins::cookie_value(std::uint64_t number, std::time_t expiry) const {
  const std::string claim = fmt::format("{}.{}", number, expiry);
  const auto signature =
      hmac_sha256_in_hex(token_, std::string{table_.secret.data(), table_.secret.size()} + claim);
  return signature ? fmt::format("{}.{}", claim, *signature) : "";
}

std::vector<std::uint64_t> Logins::in_force(const RequestHead& request, std::time_t now) const {
  std::vector<std::uint64_t> numbers;
  for (const std::string_view value : find_cookies(kLoginCookie, request)) {
    std::string_view rest = value;
    const auto number = parse_number<std::uint64_t>(take_until(rest, '.')).value_or(0);
    const auto expiry = parse_number<std::time_t>(take_until(rest, '.')).value_or(0);
    if (expiry > now && place_of(number) == number &&
        matches_secret(value, cookie_value(number, expiry))) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

}  // namespace velocity::admin
