// Signing with a shared secret (RFC 2104), and comparing what must not leak by its timing.
#pragma once

#include <openssl/types.h>

#include <optional>
#include <string>
#include <string_view>

namespace velocity {

// Both give nothing if OpenSSL fails.
std::optional<std::string> hmac(const EVP_MD* digest, std::string_view key, std::string_view text);
std::optional<std::string> hmac_sha256_in_hex(std::string_view key, std::string_view text);

// The time that it takes shows only whether the lengths differ.
bool equals_in_constant_time(std::string_view one, std::string_view other);

}  // namespace velocity
