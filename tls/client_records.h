// Carries on a client's TLS 1.2 or 1.3 connection after the handshake, on OpenSSL's ciphers. Unlike
// OpenSSL's own state and a RecordLayer, it points into no heap, so it can outlive a rewind.
#pragma once

#include <sys/types.h>

#include "tls/client_keys.h"
#include "tls/record_cipher.h"

namespace velocity::tls {

// Moves encrypted bytes. Each call returns how many. Any other result is passed on as it is.
class Transport {
 public:
  virtual ssize_t receive(std::span<char> room) = 0;
  virtual ssize_t send(std::string_view bytes) = 0;

 protected:
  ~Transport() = default;
};

class ClientRecords {
 public:
  // Optional. A process that is rewound would otherwise look the ciphers up in each request.
  static void fetch_ciphers();

  explicit ClientRecords(const ClientKeys& keys) : keys_{keys} {}

  // Both return -1 with EPROTO after a fault. This returns 0 after the server's close_notify.
  ssize_t read(Transport& transport, std::span<char> room);
  // Until it succeeds, it must be called with the same text, as SSL_write must.
  ssize_t write(Transport& transport, std::string_view text);
  // As a read, but it leaves the text for the next one.
  ssize_t peek(Transport& transport) { return fill(transport, 0); }
  void send_close_notify(Transport& transport);

  // Whether a read has work to do that no poll of the socket would show.
  [[nodiscard]] bool has_input() const { return !text_.empty() || missing_bytes() == 0; }
  [[nodiscard]] bool has_ended() const { return state_ != State::kOpen; }
  // Open, with no part of a record left over in either direction.
  [[nodiscard]] bool is_at_rest() const;

  [[nodiscard]] const ssl_cipher_st& suite() const { return *keys_.suite; }
  [[nodiscard]] bool is_tls13() const;

 private:
  enum class State { kOpen, kClosed, kFailed };

  static constexpr std::size_t kRecordBytesMax = kRecordBytes + 512;

  ssize_t fill(Transport& transport, std::size_t wanted);
  [[nodiscard]] std::size_t missing_bytes() const;
  void open_record();
  [[nodiscard]] bool take_handshake_messages(std::string_view messages);
  [[nodiscard]] bool seal(unsigned char type, std::string_view text);
  [[nodiscard]] bool answer_key_update();
  ssize_t flush(Transport& transport);
  ssize_t fail();

  ClientKeys keys_;
  State state_ = State::kOpen;
  bool owes_key_update_ = false;
  std::string_view text_;        // Opened in place, and not yet read.
  std::size_t input_begin_ = 0;  // Of the next record.
  std::size_t input_end_ = 0;
  std::size_t output_begin_ = 0;  // Of what is not yet sent.
  std::size_t output_end_ = 0;
  std::size_t sealed_text_bytes_ = 0;
  // Left uninitialised, so that only the pages that records fill become resident.
  std::array<char, kRecordBytesMax> input_;
  std::array<char, kRecordBytesMax> output_;
};

}  // namespace velocity::tls
