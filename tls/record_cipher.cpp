#include "tls/record_cipher.h"

#include <openssl/evp.h>

#include <algorithm>
#include <cassert>

namespace velocity::tls {

// Fetched once, because a fetch takes a lock and a search by name.
const EVP_CIPHER* aead_of(Cipher cipher) {
  static const std::array kAeads{EVP_CIPHER_fetch(nullptr, "AES-128-GCM", nullptr),
                                 EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr),
                                 EVP_CIPHER_fetch(nullptr, "ChaCha20-Poly1305", nullptr)};
  return kAeads[static_cast<std::size_t>(cipher)];
}

void RecordCipher::FreeContext::operator()(EVP_CIPHER_CTX* context) const {
  EVP_CIPHER_CTX_free(context);
}

RecordCipher::RecordCipher(const TrafficSecret& secret, Direction direction)
    : secret_{secret}, context_{EVP_CIPHER_CTX_new()}, direction_{direction} {}

std::optional<RecordCipher> RecordCipher::make(const TrafficSecret& secret, Direction direction) {
  RecordCipher cipher{secret, direction};
  if (!cipher.context_ || !cipher.install_key()) return std::nullopt;
  return cipher;
}

bool RecordCipher::update_key() { return secret_.update() && install_key(); }

bool RecordCipher::install_key() {
  const std::optional<TrafficKeys> keys = secret_.derive_keys();
  if (!keys) return false;
  iv_ = keys->iv;
  return EVP_CipherInit_ex2(context_.get(), aead_of(keys->cipher), keys->key.bytes.data(), nullptr,
                            direction_ == Direction::kSend ? 1 : 0, nullptr) == 1;
}

bool RecordCipher::seal(const Content& content, std::string& output) {
  assert(direction_ == Direction::kSend && content.bytes.size() <= kRecordBytes);
  const std::size_t length = content.bytes.size() + 1 + kTagBytes;
  const std::size_t start = output.size();
  output.resize(start + kHeaderBytes + length);
  char* const header = &output[start];
  char* const body =
      std::ranges::copy(std::array{static_cast<char>(ContentType::kData), '\3', '\3',
                                   static_cast<char>(length >> 8), static_cast<char>(length)},
                        header)
          .out;
  char* const type = body + content.bytes.size();
  *type = static_cast<char>(content.type);

  const bool is_sealed =
      begin_record({header, kHeaderBytes}) && transform(content.bytes, body) &&
      transform({type, 1}, type) && end_record() &&
      EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_GET_TAG, kTagBytes, type + 1) == 1;
  if (!is_sealed) output.resize(start);
  return is_sealed;
}

std::optional<RecordCipher::Content> RecordCipher::open(std::string_view record,
                                                        RecordBuffer& buffer) {
  assert(direction_ == Direction::kReceive);
  if (record.size() < kHeaderBytes + kTagBytes) return std::nullopt;
  const auto body = record.substr(kHeaderBytes, record.size() - kHeaderBytes - kTagBytes);
  char* const tag = const_cast<char*>(body.data() + body.size());  // OpenSSL only reads it.
  if (body.size() > buffer.size() || !begin_record(record.substr(0, kHeaderBytes)) ||
      EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_SET_TAG, kTagBytes, tag) != 1 ||
      !transform(body, buffer.data()) || !end_record()) {
    return std::nullopt;
  }

  const std::string_view padded{buffer.data(), body.size()};
  const std::size_t type_at = padded.find_last_not_of('\0');
  if (type_at == std::string_view::npos) return Content{};
  return Content{static_cast<ContentType>(padded[type_at]), padded.substr(0, type_at)};
}

// The record's number is spent here, so that not even a failure can repeat a nonce.
bool RecordCipher::begin_record(std::string_view header) {
  std::array<unsigned char, kNonceBytes> nonce{};
  std::uint64_t number = secret_.next_record++;
  for (std::size_t i = nonce.size(); i-- > 0; number >>= 8) {
    nonce[i] = iv_.bytes[i] ^ static_cast<unsigned char>(number);
  }
  return EVP_CipherInit_ex2(context_.get(), nullptr, nullptr, nonce.data(), -1, nullptr) == 1 &&
         transform(header, nullptr);
}

// Without `output`, the input is only authenticated.
bool RecordCipher::transform(std::string_view input, char* output) {
  int written = 0;
  return input.empty() ||
         EVP_CipherUpdate(context_.get(), reinterpret_cast<unsigned char*>(output), &written,
                          reinterpret_cast<const unsigned char*>(input.data()),
                          static_cast<int>(input.size())) == 1;
}

bool RecordCipher::end_record() {
  unsigned char nothing = 0;  // These ciphers hold no bytes back.
  int written = 0;
  return EVP_CipherFinal_ex(context_.get(), &nothing, &written) == 1;
}

}  // namespace velocity::tls
