// The server's side of one TLS connection, as bytes in and bytes out. It has no socket or clock.
// OpenSSL does the handshake. In TLS 1.3 a RecordLayer then takes its place.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tls/context.h"
#include "tls/record_layer.h"

namespace velocity::tls {

class Session {
 public:
  explicit Session(std::shared_ptr<const Context> context);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Takes from the front of `input` until it has a record of data, which it puts in `buffer`. The
  // handshake happens on the way. Nothing may be read after kEnd or kFailure.
  Read read(std::string_view& input, RecordBuffer& buffer);
  [[nodiscard]] bool write(std::string_view plaintext);
  void write_close_notify();
  // What all three have produced for the client. Whoever sends it empties it.
  std::string& output() { return output_; }

  [[nodiscard]] bool established() const { return established_; }
  [[nodiscard]] bool agreed_on_http2() const { return agreed_on_http2_; }
  // A TLS 1.3 client may, at any time.
  [[nodiscard]] bool may_change_keys() const { return may_change_keys_; }

  // For the kernel, where the context offloads. Those for sending hold until output() next grows.
  [[nodiscard]] std::optional<TrafficKeys> keys(Direction direction) const;
  // Once another sends with those keys, output() stays empty, and take_alert() says what is due.
  void stop_writing() { writes_ = false; }
  std::optional<Alert> take_alert() { return std::exchange(alert_, std::nullopt); }

 private:
  struct Hooks;  // What OpenSSL calls.

  void on_established();
  void leave_openssl();
  Read read_without_openssl(std::string_view& input, RecordBuffer& buffer);
  Read explain(int result, bool took_all_input);

  std::shared_ptr<const Context> context_;
  SslPointer ssl_;
  std::unique_ptr<KeyTracker> tracker_;
  std::optional<RecordLayer> records_;  // With it, the three above are null.
  std::string_view* input_ = nullptr;   // During read().
  std::string output_;
  std::optional<Alert> alert_;
  bool established_ = false;
  bool agreed_on_http2_ = false;
  bool may_change_keys_ = false;
  bool writes_ = true;
};

}  // namespace velocity::tls
