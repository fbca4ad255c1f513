#include "instances/server/admin/access.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "core/base/text.h"
#include "core/http/authorization.h"

namespace velocity::admin {

std::string_view bearer_token(const RequestHead& request) {
  return find_credentials(request, "Bearer").value_or("");
}

std::optional<Signature> sign(std::string_view key, std::string_view text) {
  Signature signature{};
  const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
  if (::HMAC(::EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes, text.size(),
             signature.data(), nullptr) == nullptr) {
    return std::nullopt;
  }
  return signature;
}

// Signatures have one length, so the secret's does not show either.
bool matches_secret(std::string_view given, std::string_view secret) {
  if (secret.empty()) return false;
  const auto one = sign(secret, given);
  const auto other = sign(secret, secret);
  return one && other && ::CRYPTO_memcmp(one->data(), other->data(), one->size()) == 0;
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
