#include "core/crypto/hmac.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include <array>
#include <iterator>

namespace velocity {

std::optional<std::string> hmac(const EVP_MD* digest, std::string_view key, std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned size = 0;
  if (::HMAC(digest, key.data(), static_cast<int>(key.size()),
             reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data(),
             &size) == nullptr) {
    return std::nullopt;
  }
  return std::string{reinterpret_cast<const char*>(bytes.data()), size};
}

std::optional<std::string> hmac_sha256_in_hex(std::string_view key, std::string_view text) {
  const auto bytes = hmac(::EVP_sha256(), key, text);
  if (!bytes) return std::nullopt;
  std::string hex;
  for (const char byte : *bytes) {
    fmt::format_to(std::back_inserter(hex), "{:02x}", static_cast<unsigned char>(byte));
  }
  return hex;
}

bool equals_in_constant_time(std::string_view one, std::string_view other) {
  return one.size() == other.size() && ::CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

}  // namespace velocity
