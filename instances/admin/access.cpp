#include "instances/admin/access.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>

namespace velocity::admin {
namespace {

constexpr std::string_view kCookieName = "velocity_login";

// Browsers keep one set of cookies for all ports of a host, so each server there needs its own
// name.
std::string cookie_name(const RequestHead& request) {
  const std::size_t colon = request.host.rfind(':');
  const auto port = colon == std::string_view::npos
                        ? std::nullopt
                        : parse_number<std::uint16_t>(request.host.substr(colon + 1));
  return port ? fmt::format("{}_{}", kCookieName, *port) : std::string{kCookieName};
}

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

std::optional<Digest> sign(std::string_view key, std::string_view text) {
  Digest digest{};
  const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
  if (::HMAC(::EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes, text.size(),
             digest.data(), nullptr) == nullptr) {
    return std::nullopt;
  }
  return digest;
}

// Empty if it cannot be signed.
std::string login_until(std::string_view token, std::time_t expiry) {
  const auto signature = sign(token, fmt::format("{} until {}", kCookieName, expiry));
  return signature ? fmt::format("{}.{:02x}", expiry, fmt::join(*signature, "")) : "";
}

bool is_valid_login(std::string_view login, std::string_view token, std::time_t now) {
  const auto expiry = parse_number<std::time_t>(login.substr(0, login.find('.')));
  return expiry && *expiry > now && matches_secret(login, login_until(token, *expiry));
}

// An application on the same host can add cookies of that name, so a few are tried.
bool has_login(const RequestHead& request, std::string_view token, std::time_t now) {
  const std::string name = cookie_name(request);
  int tries_left = 4;
  for (const Field& field : request.fields) {
    if (!equals_ignoring_case(field.name, "Cookie")) continue;
    for (std::string_view rest = field.value; !rest.empty() && tries_left > 0;) {
      std::string_view cookie = trim(take_until(rest, ';'));
      if (take_until(cookie, '=') != name) continue;
      if (is_valid_login(cookie, token, now)) return true;
      --tries_left;
    }
  }
  return false;
}

std::string cookie_line(const RequestHead& request, std::string_view value,
                        std::chrono::seconds lifetime, bool secure) {
  return fmt::format("{}={}; Max-Age={}; Path=/Q/; HttpOnly; SameSite=Strict{}",
                     cookie_name(request), value, lifetime.count(), secure ? "; Secure" : "");
}

}  // namespace

Proof find_proof(const RequestHead& request, const Settings& settings, std::time_t now) {
  // Any other scheme may be meant for a proxy in front.
  std::string_view credentials = request.find("Authorization").value_or("");
  if (equals_ignoring_case(take_until(credentials, ' '), "Bearer")) {
    if (matches_secret(trim(credentials), settings.token)) return Proof::kToken;
    if (matches_secret(trim(credentials), settings.metrics_token)) return Proof::kMetricsToken;
  }
  return has_login(request, settings.token, now) ? Proof::kCookie : Proof::kNone;
}

// Digests have one length, so the secret's does not show either.
bool matches_secret(std::string_view given, std::string_view secret) {
  if (secret.empty()) return false;
  const auto one = sign(secret, given);
  const auto other = sign(secret, secret);
  return one && other && ::CRYPTO_memcmp(one->data(), other->data(), one->size()) == 0;
}

std::string login_cookie(const RequestHead& request, std::string_view token, std::time_t now,
                         bool secure) {
  return cookie_line(request, login_until(token, now + kLoginLifetime.count()), kLoginLifetime,
                     secure);
}

std::string logout_cookie(const RequestHead& request, bool secure) {
  return cookie_line(request, "", {}, secure);
}

bool is_cross_origin(const RequestHead& request) {
  // Unlike the comparison below, this survives a proxy that rewrites Host.
  if (const auto site = request.find("Sec-Fetch-Site")) {
    return *site != "same-origin" && *site != "none";
  }
  const auto origin = request.find("Origin");
  if (!origin) return false;
  const std::size_t scheme_end = origin->find("://");
  return scheme_end == std::string_view::npos ||
         !equals_ignoring_case(origin->substr(scheme_end + 3), request.host);
}

bool declares_json(const RequestHead& request) {
  std::string_view type = request.find("Content-Type").value_or("");
  return equals_ignoring_case(trim(take_until(type, ';')), "application/json");
}

}  // namespace velocity::admin
