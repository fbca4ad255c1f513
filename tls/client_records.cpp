#include "tls/client_records.h"

#include <endian.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "tls/pointers.h"

namespace velocity::tls {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kHeadBytes = RecordCipher::kHeaderBytes;
constexpr std::size_t kTagBytes = RecordCipher::kTagBytes;
constexpr std::size_t kNumberBytes = 8;

std::size_t read_big_endian(std::string_view bytes) {
  std::size_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

void write_header(void* where, unsigned char type, std::size_t length) {
  const std::array<unsigned char, kHeadBytes> header{
      type, 3, 3, static_cast<unsigned char>(length >> 8), static_cast<unsigned char>(length)};
  std::memcpy(where, header.data(), header.size());
}

void write_record_number(void* where, const TrafficKeys& keys) {
  const std::uint64_t number = htobe64(keys.next_record);
  std::memcpy(where, &number, kNumberBytes);
}

// GCM in TLS 1.2 sends the end of its nonce ahead of the text: RFC 5288, section 3.
std::size_t explicit_nonce_bytes(const TrafficKeys& keys) {
  return keys.version != TLS1_3_VERSION && keys.cipher != Cipher::kChaCha20Poly1305 ? kNumberBytes
                                                                                    : 0;
}

// Encrypts or decrypts a whole record in place, and counts it. RFC 8446, section 5.2, and RFC 5246,
// section 6.2.3.3.
bool protect(TrafficKeys& keys, Direction direction, std::span<char> record) {
  auto* header = reinterpret_cast<unsigned char*>(record.data());
  const std::size_t sent_nonce_bytes = explicit_nonce_bytes(keys);
  unsigned char* text = header + kHeadBytes + sent_nonce_bytes;
  unsigned char* tag = header + record.size() - kTagBytes;
  if (tag < text) return false;
  const int text_bytes = static_cast<int>(tag - text);

  std::array<unsigned char, kNonceBytes> nonce{};
  unsigned char* number = nonce.data() + nonce.size() - kNumberBytes;
  write_record_number(number, keys);
  std::memcpy(number, header + kHeadBytes, sent_nonce_bytes);
  for (std::size_t i = 0; i < keys.iv.size; ++i) nonce[i] ^= keys.iv.bytes[i];

  std::array<unsigned char, kNumberBytes + kHeadBytes> tls12_data{};
  write_record_number(tls12_data.data(), keys);
  write_header(tls12_data.data() + kNumberBytes, header[0], text_bytes);
  const std::span<const unsigned char> additional =
      keys.version == TLS1_3_VERSION ? std::span{header, kHeadBytes}
                                     : std::span{tls12_data.data(), tls12_data.size()};
  ++keys.next_record;

  const bool seals = direction == Direction::kSend;
  const Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> owned{EVP_CIPHER_CTX_new()};
  EVP_CIPHER_CTX* context = owned.get();
  int count = 0;
  return context != nullptr &&
         EVP_CipherInit_ex2(context, aead_of(keys.cipher), keys.key.bytes.data(), nonce.data(),
                            seals ? 1 : 0, nullptr) == 1 &&
         (seals || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, kTagBytes, tag) == 1) &&
         EVP_CipherUpdate(context, nullptr, &count, additional.data(),
                          static_cast<int>(additional.size())) == 1 &&
         EVP_CipherUpdate(context, text, &count, text, text_bytes) == 1 &&
         EVP_CipherFinal_ex(context, tag, &count) == 1 &&
         (!seals || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, kTagBytes, tag) == 1);
}

}  // namespace

void ClientRecords::fetch_ciphers() { aead_of(Cipher::kAes128Gcm); }

bool ClientRecords::is_tls13() const { return keys_.send.keys.version == TLS1_3_VERSION; }

bool ClientRecords::is_at_rest() const {
  return !has_ended() && text_.empty() && input_begin_ == input_end_ && output_end_ == 0;
}

ssize_t ClientRecords::fail() {
  state_ = State::kFailed;
  errno = EPROTO;
  return -1;
}

// Receiving

ssize_t ClientRecords::read(Transport& transport, std::span<char> room) {
  if (const ssize_t got = fill(transport, room.size()); got <= 0) return got;
  std::size_t given = 0;
  while (given < room.size()) {
    const std::size_t count = text_.copy(room.data() + given, room.size() - given);
    text_.remove_prefix(count);
    given += count;
    if (!text_.empty() || has_ended() || missing_bytes() > 0) break;
    open_record();
  }
  return static_cast<ssize_t>(given);
}

// It reads ahead only as far as the caller has room. Text that stayed behind here would be missed
// by a script that polls the socket itself.
ssize_t ClientRecords::fill(Transport& transport, std::size_t wanted) {
  while (text_.empty()) {
    if (has_ended()) return state_ == State::kClosed ? 0 : fail();
    const std::size_t missing = missing_bytes();
    if (missing == 0) {
      open_record();
      continue;
    }
    input_end_ -= input_begin_;
    std::memmove(input_.data(), input_.data() + std::exchange(input_begin_, 0), input_end_);
    if (input_end_ + missing > input_.size()) return fail();
    const std::size_t end = std::clamp(wanted, input_end_ + missing, input_.size());
    const ssize_t got = transport.receive({input_.data() + input_end_, end - input_end_});
    if (got <= 0) return got;
    input_end_ += got;
  }
  return static_cast<ssize_t>(text_.size());
}

std::size_t ClientRecords::missing_bytes() const {
  const std::string_view held{input_.data() + input_begin_, input_end_ - input_begin_};
  if (held.size() < kHeadBytes) return kHeadBytes - held.size();
  const std::size_t whole = kHeadBytes + read_big_endian(held.substr(3, 2));
  return whole - std::min(whole, held.size());
}

void ClientRecords::open_record() {
  char* header = input_.data() + input_begin_;
  const std::span record{header, kHeadBytes + read_big_endian({header + 3, 2})};
  input_begin_ += record.size();
  state_ = State::kFailed;
  TrafficKeys& keys = keys_.receive.keys;
  if (!protect(keys, Direction::kReceive, record)) return;

  std::string_view text{header, record.size() - kTagBytes};
  text.remove_prefix(kHeadBytes + explicit_nonce_bytes(keys));
  char type = header[0];
  if (is_tls13()) {  // The true type follows the text, and zeros may follow that.
    const std::size_t end = text.find_last_not_of('\0');
    if (end == std::string_view::npos) return;
    type = text[end];
    text = text.substr(0, end);
  }

  if (type == SSL3_RT_APPLICATION_DATA) {
    text_ = text;
    state_ = State::kOpen;
  } else if (type == SSL3_RT_HANDSHAKE && take_handshake_messages(text)) {
    state_ = State::kOpen;
  } else if (type == SSL3_RT_ALERT && text.size() == 2 && text[1] == SSL_AD_CLOSE_NOTIFY) {
    state_ = State::kClosed;
  }
}

// A client may pass over a ticket, and in TLS 1.2 a wish to renegotiate.
bool ClientRecords::take_handshake_messages(std::string_view messages) {
  while (messages.size() >= SSL3_HM_HEADER_LENGTH) {
    const char type = messages[0];
    const std::size_t length = read_big_endian(messages.substr(1, 3));
    messages.remove_prefix(SSL3_HM_HEADER_LENGTH);
    if (length > messages.size()) return false;
    if (type == SSL3_MT_KEY_UPDATE && is_tls13() && length == 1 && messages.size() == 1) {
      owes_key_update_ = owes_key_update_ || messages[0] == SSL_KEY_UPDATE_REQUESTED;
      return keys_.receive.update();
    }
    if (type != (is_tls13() ? SSL3_MT_NEWSESSION_TICKET : SSL3_MT_HELLO_REQUEST)) return false;
    messages.remove_prefix(length);
  }
  return messages.empty();
}

// Sending

ssize_t ClientRecords::write(Transport& transport, std::string_view text) {
  if (state_ == State::kFailed) return fail();
  if (output_end_ == 0) {
    text = text.substr(0, kRecordBytes);
    if (!answer_key_update() || !seal(SSL3_RT_APPLICATION_DATA, text)) return fail();
    sealed_text_bytes_ = text.size();
  } else if (text.size() < sealed_text_bytes_) {
    return fail();
  }
  const ssize_t sent = flush(transport);
  return sent <= 0 ? sent : static_cast<ssize_t>(sealed_text_bytes_);
}

void ClientRecords::send_close_notify(Transport& transport) {
  if (is_at_rest() && seal(SSL3_RT_ALERT, "\1\0"sv)) flush(transport);
  fail();
}

bool ClientRecords::answer_key_update() {
  constexpr std::array<char, 5> kUpdate{SSL3_MT_KEY_UPDATE, 0, 0, 1, SSL_KEY_UPDATE_NOT_REQUESTED};
  return !std::exchange(owes_key_update_, false) ||
         (seal(SSL3_RT_HANDSHAKE, {kUpdate.data(), kUpdate.size()}) && keys_.send.update());
}

bool ClientRecords::seal(unsigned char type, std::string_view text) {
  TrafficKeys& keys = keys_.send.keys;
  char* header = output_.data() + output_end_;
  char* end = header + kHeadBytes;
  write_record_number(end, keys);
  end += explicit_nonce_bytes(keys);
  end += text.copy(end, text.size());
  if (is_tls13()) *end++ = static_cast<char>(std::exchange(type, SSL3_RT_APPLICATION_DATA));
  const std::span record{header, end + kTagBytes};
  write_header(header, type, record.size() - kHeadBytes);
  output_end_ += record.size();
  return protect(keys, Direction::kSend, record);
}

ssize_t ClientRecords::flush(Transport& transport) {
  while (output_begin_ < output_end_) {
    const ssize_t sent =
        transport.send({output_.data() + output_begin_, output_end_ - output_begin_});
    if (sent <= 0) return sent;
    output_begin_ += sent;
  }
  output_begin_ = 0;
  return static_cast<ssize_t>(std::exchange(output_end_, 0));
}

}  // namespace velocity::tls
