#include "tls/record_layer.h"

#include <openssl/ssl.h>

#include <tuple>

namespace velocity::tls {
namespace {

constexpr std::size_t kHeaderBytes = RecordCipher::kHeaderBytes;
constexpr std::size_t kWholeRecordBytesMax =
    kHeaderBytes + sizeof(RecordBuffer) + RecordCipher::kTagBytes;

// RFC 8446, section 4.6.3. The last byte says whether the other side must send one too.
constexpr std::string_view kKeyUpdate{"\x18\0\0\1\0", 5};
constexpr std::string_view kKeyUpdateRequest{"\x18\0\0\1\1", 5};

// Of the record that `start` begins, as far as that shows. A header that cannot be right counts as
// a whole record, so that nothing is gathered for it.
std::size_t record_size(std::string_view start) {
  if (start.size() < kHeaderBytes || ContentType(start[0]) != ContentType::kData) {
    return kHeaderBytes;
  }
  const std::size_t size = kHeaderBytes + (static_cast<unsigned char>(start[3]) << 8) +
                           static_cast<unsigned char>(start[4]);
  return size <= kWholeRecordBytesMax ? size : kHeaderBytes;
}

}  // namespace

Read RecordLayer::read(std::string_view& input, RecordBuffer& buffer) {
  for (;;) {
    const std::string_view record = take_record(input);
    if (record.empty()) return {Read::Kind::kNeedMore};
    const std::optional<Read> outcome = read_record(record, buffer);
    std::string{}.swap(partial_record_);
    if (outcome) return *outcome;
    if (++records_without_data_ > kRecordsWithoutDataMax) return refuse(SSL_AD_UNEXPECTED_MESSAGE);
  }
}

// Empty when the input ends first. Only a record that arrives in parts is copied.
std::string_view RecordLayer::take_record(std::string_view& input) {
  const auto take = [&](std::size_t most) {
    const std::string_view taken = input.substr(0, most);
    input.remove_prefix(taken.size());
    return taken;
  };
  if (partial_record_.empty() && input.size() >= record_size(input))
    return take(record_size(input));

  while (partial_record_.size() < record_size(partial_record_)) {
    if (input.empty()) return {};
    const std::size_t size = record_size(partial_record_);
    partial_record_.reserve(size);
    partial_record_ += take(size - partial_record_.size());
  }
  return partial_record_;
}

std::optional<Read> RecordLayer::read_record(std::string_view record, RecordBuffer& buffer) {
  if (ContentType(record[0]) != ContentType::kData) return refuse(SSL_AD_UNEXPECTED_MESSAGE);
  if (record.size() == kHeaderBytes && record[3] != 0) return refuse(SSL_AD_RECORD_OVERFLOW);
  const auto content = receiver_.open(record, buffer);
  if (!content) return refuse(SSL_AD_BAD_RECORD_MAC);

  // Section 5.1: nothing may come between the parts of a handshake message.
  if (content->type == ContentType::kHandshake) return read_key_update(content->bytes);
  if (!partial_key_update_.empty()) return refuse(SSL_AD_UNEXPECTED_MESSAGE);
  if (content->type == ContentType::kAlert) return read_alert(content->bytes);
  if (content->type != ContentType::kData) return refuse(SSL_AD_UNEXPECTED_MESSAGE);
  if (content->bytes.empty()) return std::nullopt;
  records_without_data_ = 0;
  return Read{Read::Kind::kData, content->bytes};
}

// Section 6: all but two are errors, whatever level they claim.
std::optional<Read> RecordLayer::read_alert(std::string_view bytes) {
  if (bytes.size() != sizeof(Alert)) return refuse(SSL_AD_DECODE_ERROR);
  if (bytes[1] == SSL_AD_USER_CANCELLED) return std::nullopt;
  if (bytes[1] == SSL_AD_CLOSE_NOTIFY) return Read{Read::Kind::kEnd};
  may_write_ = false;
  return Read{Read::Kind::kFailure};
}

// It is the only handshake message that a client may still send, and it must end its record.
std::optional<Read> RecordLayer::read_key_update(std::string_view bytes) {
  std::string& message = partial_key_update_;
  message += bytes.substr(0, kKeyUpdate.size() + 1);
  if (bytes.empty() || !(kKeyUpdate.starts_with(message) || message == kKeyUpdateRequest)) {
    return refuse(SSL_AD_UNEXPECTED_MESSAGE);
  }
  if (message.size() < kKeyUpdate.size()) return std::nullopt;
  owes_key_update_ |= message == kKeyUpdateRequest;
  message.clear();
  if (!receiver_.update_key()) return refuse(SSL_AD_INTERNAL_ERROR);
  return std::nullopt;
}

Read RecordLayer::refuse(unsigned char description) {
  alert_ = Alert{SSL3_AL_FATAL, description};
  return {Read::Kind::kFailure};
}

// A key update waits for data, so that a client which never reads cannot make answers pile up.
bool RecordLayer::write(std::string_view plaintext, std::string& output) {
  if (may_write_ && std::exchange(owes_key_update_, false)) {
    may_write_ =
        sender_.seal({ContentType::kHandshake, kKeyUpdate}, output) && sender_.update_key();
  }
  while (may_write_ && !plaintext.empty()) {
    const std::string_view part = plaintext.substr(0, kRecordBytes);
    plaintext.remove_prefix(part.size());
    may_write_ = sender_.seal({ContentType::kData, part}, output);
  }
  return may_write_;
}

void RecordLayer::write_alert(Alert alert, std::string& output) {
  if (!std::exchange(may_write_, false)) return;
  const std::string bytes{static_cast<char>(alert.level), static_cast<char>(alert.description)};
  std::ignore = sender_.seal({ContentType::kAlert, bytes}, output);
}

}  // namespace velocity::tls
