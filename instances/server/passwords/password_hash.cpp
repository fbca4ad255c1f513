#include "instances/server/passwords/password_hash.h"

#include <crypt.h>
#include <openssl/evp.h>

#include <array>
#include <memory>

#include "core/base/pattern.h"
#include "core/base/text.h"
#include "core/crypto/hmac.h"

namespace velocity {
namespace {

constexpr std::string_view kApacheMd5Prefix = "$apr1$";
constexpr std::string_view kSha1Prefix = "{SHA}";

// Empty if OpenSSL does not offer the algorithm.
std::string digest_of(std::string_view text, const EVP_MD* algorithm) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned length = 0;
  if (EVP_Digest(text.data(), text.size(), bytes.data(), &length, algorithm, nullptr) != 1)
    return "";
  return {bytes.begin(), bytes.begin() + length};
}

std::string sha1_hash(const std::string& password) {
  const std::string digest = digest_of(password, EVP_sha1());
  std::array<unsigned char, 32> text{};
  const int length =
      EVP_EncodeBlock(text.data(), reinterpret_cast<const unsigned char*>(digest.data()),
                      static_cast<int>(digest.size()));
  return std::string{kSha1Prefix}.append(text.begin(), text.begin() + length);
}

// Six bits at a time from the low end, and with the bytes in the order of MD5-crypt.
std::string encode_md5_crypt(std::string_view digest) {
  constexpr std::string_view kAlphabet =
      "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::string text;
  unsigned bits = 0;
  unsigned count = 0;
  for (const int index : {12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11}) {
    bits |= unsigned{static_cast<unsigned char>(digest[index])} << count;
    for (count += 8; count >= 6; count -= 6, bits >>= 6) text += kAlphabet[bits % 64];
  }
  return text + kAlphabet[bits];
}

// MD5-crypt under Apache's prefix, which is part of what is hashed, so libcrypt cannot do it.
std::string apache_md5_hash(const std::string& password, std::string_view hash) {
  constexpr int kRounds = 1000;
  hash.remove_prefix(kApacheMd5Prefix.size());
  const std::string salt{take_until(hash, '$')};
  const std::string setting = std::string{kApacheMd5Prefix} + salt;

  std::string digest = digest_of(password + salt + password, EVP_md5());
  if (digest.empty()) return "";
  std::string text = password + setting;
  for (std::size_t i = 0; i < password.size(); ++i) text += digest[i % digest.size()];
  for (std::size_t bits = password.size(); bits > 0; bits /= 2)
    text += bits % 2 == 1 ? '\0' : password.front();
  digest = digest_of(text, EVP_md5());

  for (int round = 0; round < kRounds && !digest.empty(); ++round) {
    text = round % 2 == 1 ? password : digest;
    if (round % 3 != 0) text += salt;
    if (round % 7 != 0) text += password;
    text += round % 2 == 1 ? digest : password;
    digest = digest_of(text, EVP_md5());
  }
  return digest.empty() ? "" : setting + '$' + encode_md5_crypt(digest);
}

// Empty if it cannot be made.
std::string hash_like(const std::string& password, const std::string& hash) {
  if (hash.starts_with(kApacheMd5Prefix)) return apache_md5_hash(password, hash);
  if (hash.starts_with(kSha1Prefix)) return sha1_hash(password);
  const auto scratch = std::make_unique<crypt_data>();
  const char* made = ::crypt_rn(password.c_str(), hash.c_str(), scratch.get(), sizeof *scratch);
  return made != nullptr ? made : "";
}

}  // namespace

bool is_usable_hash(std::string_view hash) {
  static const Pattern kForms = *Pattern::compile(R"((?x)^(?:
      \$2[aby]\$ (?:0[4-9]|1[0-7]) \$ [./A-Za-z0-9]{53}
    | \$(?:apr)?1\$ [^$]{0,8} \$ [./A-Za-z0-9]{22}
    | \$[56]\$ (?:rounds=\d{1,7}\$)? (?!rounds=)[^$]{0,16} \$ [./A-Za-z0-9]{43,86}
    | \{SHA\} [+/A-Za-z0-9]{27}=
    | [./A-Za-z0-9]{13})$)");
  return kForms.is_found_in(hash);
}

bool hashes_to(const std::string& password, const std::string& hash) {
  if (password.size() > kPasswordBytesMax || password.find('\0') != std::string::npos) return false;
  return equals_in_constant_time(hash_like(password, hash), hash);
}

}  // namespace velocity
