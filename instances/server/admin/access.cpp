#include "instances/server/admin/access.h"

#include "core/base/text.h"
#include "core/crypto/hmac.h"
#include "core/http/authorization.h"

namespace velocity::admin {

std::string_view bearer_token(const RequestHead& request) {
  return find_credentials(request, "Bearer").value_or("");
}

// Signatures have one length, so the secret's does not show either.
bool matches_secret(std::string_view given, std::string_view secret) {
  if (secret.empty()) return false;
  const auto one = hmac_sha256_in_hex(secret, given);
  const auto other = hmac_sha256_in_hex(secret, secret);
  return one && other && equals_in_constant_time(*one, *other);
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
