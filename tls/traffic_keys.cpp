#include "tls/traffic_keys.h"

#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <memory>
#include <string>

namespace velocity::tls {
namespace {

constexpr std::size_t kGcmSaltBytes = 4;

std::size_t key_bytes(Cipher cipher) { return cipher == Cipher::kAes128Gcm ? 16 : 32; }

OSSL_PARAM digest_parameter(const char* name) {
  return OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, const_cast<char*>(name), 0);
}

OSSL_PARAM bytes_parameter(const char* name, const void* bytes, std::size_t size) {
  return OSSL_PARAM_construct_octet_string(name, const_cast<void*>(bytes), size);
}

bool derive(EVP_KDF* function, const OSSL_PARAM* parameters, std::size_t size, Secret& derived) {
  const std::unique_ptr<EVP_KDF_CTX, decltype(&EVP_KDF_CTX_free)> context{EVP_KDF_CTX_new(function),
                                                                          EVP_KDF_CTX_free};
  derived.size = size;
  return context && EVP_KDF_derive(context.get(), derived.bytes.data(), size, parameters) == 1;
}

// RFC 8446, section 7.1.
bool expand_label(const TrafficSecret& from, std::string_view label, std::size_t size,
                  Secret& derived) {
  static EVP_KDF* const function = EVP_KDF_fetch(nullptr, OSSL_KDF_NAME_TLS1_3_KDF, nullptr);
  constexpr std::string_view kPrefix = "tls13 ";
  int mode = EVP_KDF_HKDF_MODE_EXPAND_ONLY;
  const std::array parameters{
      digest_parameter(from.cipher == Cipher::kAes256Gcm ? "SHA384" : "SHA256"),
      OSSL_PARAM_construct_int(OSSL_KDF_PARAM_MODE, &mode),
      bytes_parameter(OSSL_KDF_PARAM_KEY, from.secret.bytes.data(), from.secret.size),
      bytes_parameter(OSSL_KDF_PARAM_PREFIX, kPrefix.data(), kPrefix.size()),
      bytes_parameter(OSSL_KDF_PARAM_LABEL, label.data(), label.size()),
      OSSL_PARAM_construct_end()};
  return derive(function, parameters.data(), size, derived);
}

// RFC 5246, section 6.3. The block holds the client's key, the server's, and then their IVs.
bool derive_tls12(const SSL& ssl, Direction direction, TrafficKeys& keys) {
  static EVP_KDF* const function = EVP_KDF_fetch(nullptr, OSSL_KDF_NAME_TLS1_PRF, nullptr);
  Secret master;
  master.size =
      SSL_SESSION_get_master_key(SSL_get_session(&ssl), master.bytes.data(), master.bytes.size());
  std::string seed = "key expansion";
  for (const auto get_random : {SSL_get_server_random, SSL_get_client_random}) {
    std::array<unsigned char, SSL3_RANDOM_SIZE> random{};
    get_random(&ssl, random.data(), random.size());
    seed.append(random.begin(), random.end());
  }
  const EVP_MD* digest = SSL_CIPHER_get_handshake_digest(SSL_get_current_cipher(&ssl));
  const std::array parameters{
      digest_parameter(EVP_MD_get0_name(digest)),
      bytes_parameter(OSSL_KDF_PARAM_SECRET, master.bytes.data(), master.size),
      bytes_parameter(OSSL_KDF_PARAM_SEED, seed.data(), seed.size()), OSSL_PARAM_construct_end()};

  const std::size_t key_size = key_bytes(keys.cipher);
  const std::size_t iv_size =
      keys.cipher == Cipher::kChaCha20Poly1305 ? kNonceBytes : kGcmSaltBytes;
  Secret block;
  if (!derive(function, parameters.data(), 2 * (key_size + iv_size), block)) return false;
  const std::size_t side = (direction == Direction::kSend) == (SSL_is_server(&ssl) == 1) ? 1 : 0;
  keys.key.assign(std::span{block.bytes}.subspan(side * key_size, key_size));
  keys.iv.assign(std::span{block.bytes}.subspan(2 * key_size + side * iv_size, iv_size));
  return true;
}

}  // namespace

Secret::~Secret() { OPENSSL_cleanse(bytes.data(), bytes.size()); }

void Secret::assign(std::span<const unsigned char> from) {
  size = from.size();
  std::copy(from.begin(), from.end(), bytes.begin());
}

void Secret::assign_from_key_log(std::string_view line) {
  const std::string_view hex = line.substr(line.rfind(' ') + 1);
  size = std::min(hex.size() / 2, bytes.size());
  for (std::size_t i = 0; i < size; ++i) {
    bytes[i] = static_cast<unsigned char>(OPENSSL_hexchar2int(hex[2 * i]) * 16 +
                                          OPENSSL_hexchar2int(hex[2 * i + 1]));
  }
}

// Only OpenSSL sends smaller records on request.
std::optional<Cipher> cipher_to_take_over(const SSL& ssl) {
  const int fragment = SSL_SESSION_get_max_fragment_length(SSL_get_session(&ssl));
  if (fragment >= TLSEXT_max_fragment_length_512 && fragment <= TLSEXT_max_fragment_length_4096) {
    return std::nullopt;
  }
  switch (SSL_CIPHER_get_cipher_nid(SSL_get_current_cipher(&ssl))) {
    case NID_aes_128_gcm: return Cipher::kAes128Gcm;
    case NID_aes_256_gcm: return Cipher::kAes256Gcm;
    case NID_chacha20_poly1305: return Cipher::kChaCha20Poly1305;
    default: return std::nullopt;
  }
}

std::optional<TrafficKeys> derive_tls12_keys(const SSL& ssl, Direction direction,
                                             std::uint64_t next_record) {
  const std::optional<Cipher> cipher = cipher_to_take_over(ssl);
  if (!cipher || SSL_version(&ssl) != TLS1_2_VERSION) return std::nullopt;
  TrafficKeys keys{.version = TLS1_2_VERSION, .cipher = *cipher, .next_record = next_record};
  if (!derive_tls12(ssl, direction, keys)) return std::nullopt;
  return keys;
}

// RFC 8446, section 7.3.
std::optional<TrafficKeys> TrafficSecret::derive_keys() const {
  TrafficKeys keys{.version = TLS1_3_VERSION, .cipher = cipher, .next_record = next_record};
  if (!expand_label(*this, "key", key_bytes(cipher), keys.key) ||
      !expand_label(*this, "iv", kNonceBytes, keys.iv)) {
    return std::nullopt;
  }
  return keys;
}

// Section 7.2.
bool TrafficSecret::update() {
  Secret next;
  if (!expand_label(*this, "traffic upd", secret.size, next)) return false;
  secret = next;
  next_record = 0;
  return true;
}

void KeyTracker::on_record(Direction direction, std::span<const unsigned char> header) {
  std::uint64_t& records = records_[static_cast<std::size_t>(direction)];
  records = header[0] == SSL3_RT_CHANGE_CIPHER_SPEC ? 0 : records + 1;
  if (direction == Direction::kReceive) {
    bytes_to_record_end_ += SSL3_RT_HEADER_LENGTH + (header[3] << 8) + header[4];
  }
}

// OpenSSL logs a secret as it starts to use it.
void KeyTracker::on_key_log(std::string_view line) {
  const bool sends = line.starts_with("SERVER_TRAFFIC_SECRET_0 ");
  if (!sends && !line.starts_with("CLIENT_TRAFFIC_SECRET_0 ")) return;
  const auto side = static_cast<std::size_t>(sends ? Direction::kSend : Direction::kReceive);
  records_[side] = 0;
  secrets_[side].assign_from_key_log(line);
}

std::optional<TrafficKeys> KeyTracker::tls12_keys(const SSL& ssl, Direction direction) const {
  if (is_in_record(direction)) return std::nullopt;
  return derive_tls12_keys(ssl, direction, records_[static_cast<std::size_t>(direction)]);
}

std::optional<TrafficSecret> KeyTracker::tls13_secret(const SSL& ssl, Direction direction) const {
  const std::optional<Cipher> cipher = cipher_to_take_over(ssl);
  const auto side = static_cast<std::size_t>(direction);
  if (!cipher || secrets_[side].size == 0 || is_in_record(direction)) return std::nullopt;
  return TrafficSecret{*cipher, secrets_[side], records_[side]};
}

}  // namespace velocity::tls
