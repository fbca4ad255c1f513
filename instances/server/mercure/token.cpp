#include "instances/server/mercure/token.h"

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/crypto/hmac.h"
#include "core/push/limits.h"
#include "instances/server/passwords/credentials.h"

namespace velocity::mercure {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kTokenHeaderBytesMax = 8 * kKiB;
constexpr double kUnixSecondsMax = 8e9;  // In the year 2223, and within a clock of nanoseconds.

template <auto Free, class Object>
auto own(Object* object) {
  return std::unique_ptr<Object, decltype([](Object* owned) { Free(owned); })>{object};
}

const unsigned char* bytes_in(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::optional<std::string> decode_base64url(std::string_view text) {
  if (text.find_first_of("+/") != std::string_view::npos) return std::nullopt;
  std::string usual{text};
  std::ranges::replace(usual, '-', '+');
  std::ranges::replace(usual, '_', '/');
  return decode_base64(usual);
}

// Anything but an object if it is none.
Json decode_object(std::string_view part) {
  return Json::parse(decode_base64url(part).value_or(""), nullptr, /*allow_exceptions=*/false);
}

const EVP_MD* digest_of(std::string_view bits) {
  if (bits == "256") return EVP_sha256();
  if (bits == "384") return EVP_sha384();
  return bits == "512" ? EVP_sha512() : nullptr;
}

bool is_hmac_of(std::string_view secret, const EVP_MD* digest, std::string_view text,
                std::string_view signature) {
  const auto right = hmac(digest, secret, text);
  return right && equals_in_constant_time(*right, signature);
}

// A token has the two numbers side by side (RFC 7518, section 3.4), and OpenSSL wants DER.
std::string ecdsa_in_der(std::string_view signature) {
  const int half = static_cast<int>(signature.size() / 2);
  const auto pair = own<ECDSA_SIG_free>(ECDSA_SIG_new());
  if (!pair) return "";
  ECDSA_SIG_set0(pair.get(), BN_bin2bn(bytes_in(signature), half, nullptr),
                 BN_bin2bn(bytes_in(signature) + half, half, nullptr));
  std::string der(std::max(i2d_ECDSA_SIG(pair.get(), nullptr), 0), '\0');
  auto* place = reinterpret_cast<unsigned char*>(der.data());
  if (!der.empty()) i2d_ECDSA_SIG(pair.get(), &place);
  return der;
}

bool is_signature_of(EVP_PKEY* key, const EVP_MD* digest, bool is_pss, std::string_view text,
                     std::string_view signature) {
  const auto context = own<EVP_MD_CTX_free>(EVP_MD_CTX_new());
  EVP_PKEY_CTX* options = nullptr;
  const bool is_right =
      context && EVP_DigestVerifyInit(context.get(), &options, digest, nullptr, key) == 1 &&
      (!is_pss || EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) > 0) &&
      EVP_DigestVerify(context.get(), bytes_in(signature), signature.size(), bytes_in(text),
                       text.size()) == 1;
  ERR_clear_error();  // TLS would take what is left there for an error of its own.
  return is_right;
}

// Some of PHP's libraries write a time with a fraction as a string.
Result<std::optional<UnixTime>> read_time(const Json& claims, const char* name) {
  const auto found = claims.find(name);
  if (found == claims.end() || found->is_null()) return std::nullopt;
  const Json unquoted =
      found->is_string() ? Json::parse(found->get<std::string>(), nullptr, false) : Json{};
  const Json& number = found->is_string() ? unquoted : *found;
  if (!number.is_number()) return fail("the token's {} is not a time", name);
  const std::chrono::duration<double> seconds{
      std::clamp(number.get<double>(), 0.0, kUnixSecondsMax)};
  return UnixTime{std::chrono::duration_cast<UnixTime::duration>(seconds)};
}

Result<> read_selectors(const Json& claim, const char* name,
                        std::vector<TopicSelector>& selectors) {
  const auto list = claim.find(name);
  if (list == claim.end() || list->is_null()) return {};
  if (!list->is_array() || list->size() > push::kSubscriptionsMax ||
      !std::all_of(list->begin(), list->end(), std::mem_fn(&Json::is_string))) {
    return fail("the token's mercure.{} is not a list of up to {} topic selectors", name,
                push::kSubscriptionsMax);
  }
  selectors.reserve(list->size());
  for (const Json& each : *list) selectors.emplace_back(each.get<std::string>());
  return {};
}

Result<Claims> read_claims(const Json& payload, UnixTime now) {
  if (!payload.is_object()) return fail("the token's claims are not a JSON object");
  const auto expires_at = read_time(payload, "exp");
  const auto valid_from = read_time(payload, "nbf");
  if (!expires_at || !valid_from) return fail(expires_at ? valid_from.error() : expires_at.error());
  if (*expires_at && **expires_at <= now) return fail("the token has expired");
  if (*valid_from && **valid_from > now) return fail("the token is not valid yet");

  Claims claims{.expires_at = *expires_at};
  // Some identity providers allow only claims whose name is a URL.
  auto claim = payload.find("https://mercure.rocks/");
  if (claim == payload.end()) claim = payload.find("mercure");
  if (claim == payload.end()) return claims;
  return read_selectors(*claim, "publish", claims.publish)
      .and_then([&] { return read_selectors(*claim, "subscribe", claims.subscribe); })
      .map([&] { return std::move(claims); });
}

}  // namespace

Result<TokenKey> TokenKey::parse(std::string text) {
  TokenKey key;
  if (text.find("-----BEGIN") == std::string::npos) {
    key.secret_ = std::move(text);
    return key;
  }
  const auto source = own<BIO_free>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  key.public_key_.reset(PEM_read_bio_PUBKEY(source.get(), nullptr, nullptr, nullptr),
                        EVP_PKEY_free);
  ERR_clear_error();
  const int kind = key.public_key_ ? EVP_PKEY_get_base_id(key.public_key_.get()) : EVP_PKEY_NONE;
  if (kind != EVP_PKEY_RSA && kind != EVP_PKEY_EC && kind != EVP_PKEY_ED25519)
    return fail("it has a PEM header, but is no public key for RSA, ECDSA or Ed25519");
  return key;
}

Result<Claims> TokenKey::verify(std::string_view token, UnixTime now) const {
  if (std::ranges::count(token, '.') != 2) return fail("the token is not a JWT");
  const std::string_view signed_text = token.substr(0, token.rfind('.'));
  const std::string_view header_part = take_until(token, '.');
  const std::string_view payload_part = take_until(token, '.');
  if (header_part.size() > kTokenHeaderBytesMax) return fail("the token's header is too long");

  const Json header = decode_object(header_part);
  const auto algorithm = header.find("alg");
  const std::optional<std::string> signature = decode_base64url(token);
  if (algorithm == header.end() || !algorithm->is_string() || !signature)
    return fail("the token is not a JWT");
  // RFC 7515, section 4.1.11.
  if (header.contains("crit")) return fail("the token needs an extension that the hub lacks");
  if (!has_signed(algorithm->get_ref<const std::string&>(), signed_text, *signature))
    return fail("the token is not signed with the hub's key");
  return read_claims(decode_object(payload_part), now);
}

bool TokenKey::has_signed(std::string_view algorithm, std::string_view text,
                          std::string_view signature) const {
  EVP_PKEY* const key = public_key_.get();
  const int kind = key != nullptr ? EVP_PKEY_get_base_id(key) : EVP_PKEY_NONE;
  if (kind == EVP_PKEY_ED25519) {
    return (algorithm == "EdDSA" || algorithm == "Ed25519") &&
           is_signature_of(key, nullptr, /*is_pss=*/false, text, signature);
  }

  const std::string_view family = algorithm.substr(0, 2);
  const EVP_MD* digest = digest_of(algorithm.substr(family.size()));
  if (digest == nullptr) return false;
  if (kind == EVP_PKEY_RSA) {
    return (family == "RS" || family == "PS") &&
           is_signature_of(key, digest, family == "PS", text, signature);
  }
  if (kind == EVP_PKEY_EC) {
    return family == "ES" && std::ssize(signature) == 2 * ((EVP_PKEY_get_bits(key) + 7) / 8) &&
           is_signature_of(key, digest, /*is_pss=*/false, text, ecdsa_in_der(signature));
  }
  return family == "HS" && !secret_.empty() && is_hmac_of(secret_, digest, text, signature);
}

}  // namespace velocity::mercure
