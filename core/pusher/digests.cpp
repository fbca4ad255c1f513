#include "core/pusher/digests.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <array>
#include <cstdint>
#include <iterator>

#include "core/crypto/hmac.h"

namespace velocity::pusher {
namespace {

struct Digest {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned size = 0;

  [[nodiscard]] bool compute(const EVP_MD* algorithm, std::string_view text) {
    return ::EVP_Digest(text.data(), text.size(), bytes.data(), &size, algorithm, nullptr) == 1;
  }

  [[nodiscard]] std::string hex() const {
    std::string text;
    for (unsigned at = 0; at < size; ++at) {
      fmt::format_to(std::back_inserter(text), "{:02x}", bytes[at]);
    }
    return text;
  }
};

}  // namespace

std::optional<std::string> sha1_in_base64(std::string_view text) {
  Digest digest;
  if (!digest.compute(::EVP_sha1(), text)) return std::nullopt;
  std::array<unsigned char, 2 * EVP_MAX_MD_SIZE> encoded{};
  const int size =
      ::EVP_EncodeBlock(encoded.data(), digest.bytes.data(), static_cast<int>(digest.size));
  return std::string{encoded.begin(), encoded.begin() + size};
}

std::optional<std::string> md5_in_hex(std::string_view text) {
  Digest digest;
  if (!digest.compute(::EVP_md5(), text)) return std::nullopt;
  return digest.hex();
}

std::optional<std::string> signature_of(std::string_view text, std::string_view secret) {
  return hmac_sha256_in_hex(secret, text);
}

bool is_signature(std::string_view given, std::string_view text, std::string_view secret) {
  const auto right = signature_of(text, secret);
  return right && equals_in_constant_time(given, *right);
}

std::optional<std::string> make_socket_id() {
  std::array<std::uint64_t, 2> numbers{};
  if (::RAND_bytes(reinterpret_cast<unsigned char*>(numbers.data()), sizeof numbers) != 1) {
    return std::nullopt;
  }
  return fmt::format("{}.{}", numbers[0] >> 16, numbers[1] >> 16);
}

}  // namespace velocity::pusher
