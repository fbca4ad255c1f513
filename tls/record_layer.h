// A TLS 1.3 connection after its handshake: data, alerts and key updates. It takes over from
// OpenSSL, whose connection keeps 16 KB for life and cannot give any of it back.
#pragma once

#include <utility>

#include "tls/kernel.h"
#include "tls/record_cipher.h"

namespace velocity::tls {

struct Read {
  enum class Kind : std::uint8_t { kData, kNeedMore, kEnd, kFailure };

  Kind kind;
  std::string_view bytes;
};

class RecordLayer {
 public:
  // Empty ones, warnings and key updates cost time, and no request accounts for them.
  static constexpr unsigned kRecordsWithoutDataMax = 32;

  RecordLayer(RecordCipher receiver, RecordCipher sender)
      : receiver_{std::move(receiver)}, sender_{std::move(sender)} {}

  // As Session::read(). After a failure, take_alert() may have one for the client.
  Read read(std::string_view& input, RecordBuffer& buffer);
  std::optional<Alert> take_alert() { return std::exchange(alert_, std::nullopt); }

  [[nodiscard]] bool write(std::string_view plaintext, std::string& output);
  // Nothing is written after it.
  void write_alert(Alert alert, std::string& output);

  [[nodiscard]] std::optional<TrafficKeys> sending_keys() const { return sender_.keys(); }

 private:
  // Each of these returns nothing when reading goes on.
  std::optional<Read> read_record(std::string_view record, RecordBuffer& buffer);
  std::optional<Read> read_alert(std::string_view bytes);
  std::optional<Read> read_key_update(std::string_view bytes);

  std::string_view take_record(std::string_view& input);
  Read refuse(unsigned char description);

  RecordCipher receiver_;
  RecordCipher sender_;
  std::string partial_record_;
  std::string partial_key_update_;
  std::optional<Alert> alert_;
  unsigned records_without_data_ = 0;
  bool owes_key_update_ = false;
  bool may_write_ = true;
};

}  // namespace velocity::tls
