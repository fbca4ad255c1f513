// One direction of TLS 1.3's record protection (RFC 8446, sections 5.2 and 5.3), on OpenSSL's
// AEADs.
#pragma once

#include <memory>
#include <string>

#include "core/base/units.h"
#include "tls/traffic_keys.h"

struct evp_cipher_ctx_st;
struct evp_cipher_st;

namespace velocity::tls {

inline constexpr std::size_t kRecordBytes = 16 * kKiB;    // Of plaintext, at most.
using RecordBuffer = std::array<char, kRecordBytes + 1>;  // Its type follows the plaintext.

enum class ContentType : std::uint8_t { kAlert = 21, kHandshake = 22, kData = 23 };

const evp_cipher_st* aead_of(Cipher cipher);

class RecordCipher {
 public:
  static constexpr std::size_t kHeaderBytes = 5;
  static constexpr std::size_t kTagBytes = 16;

  struct Content {
    ContentType type;  // Any value that the peer chose, or 0 if it sent only padding.
    std::string_view bytes;
  };

  static std::optional<RecordCipher> make(const TrafficSecret& secret, Direction direction);

  // Appends one record, or nothing if it fails. At most kRecordBytes.
  [[nodiscard]] bool seal(const Content& content, std::string& output);
  // Takes a whole record. Nothing if it is not authentic, or does not fit the buffer.
  [[nodiscard]] std::optional<Content> open(std::string_view record, RecordBuffer& buffer);
  [[nodiscard]] bool update_key();

  // They hold until the next record.
  [[nodiscard]] std::optional<TrafficKeys> keys() const { return secret_.derive_keys(); }

 private:
  struct FreeContext {
    void operator()(evp_cipher_ctx_st* context) const;
  };

  RecordCipher(const TrafficSecret& secret, Direction direction);

  [[nodiscard]] bool install_key();
  [[nodiscard]] bool begin_record(std::string_view header);
  [[nodiscard]] bool transform(std::string_view input, char* output);
  [[nodiscard]] bool end_record();

  TrafficSecret secret_;
  Secret iv_;
  std::unique_ptr<evp_cipher_ctx_st, FreeContext> context_;
  Direction direction_;
};

}  // namespace velocity::tls
