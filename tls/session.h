// The server's side of one TLS connection, as bytes in and bytes out. It has no socket or clock.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/units.h"
#include "tls/context.h"
#include "tls/kernel.h"
#include "tls/traffic_keys.h"

namespace velocity::tls {

class Session {
 public:
  static constexpr std::size_t kRecordBytes = 16 * kKiB;  // Of plaintext, at most.
  using RecordBuffer = std::array<char, kRecordBytes>;

  struct Read {
    enum class Kind : std::uint8_t { kData, kNeedMore, kEnd, kFailure };

    Kind kind;
    std::string_view bytes;
  };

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
  [[nodiscard]] bool agreed_on_http2() const;
  // A TLS 1.3 client may, at any time.
  [[nodiscard]] bool may_change_keys() const;

  // Only where the context offloads. Those for sending hold until output() next grows.
  [[nodiscard]] std::optional<TrafficKeys> keys(Direction direction) const;
  // Once another sends with those keys, output() stays empty, and take_alert() says what is due.
  void stop_writing() { writes_ = false; }
  std::optional<Alert> take_alert() { return std::exchange(alert_, std::nullopt); }

 private:
  struct Hooks;  // What OpenSSL calls.

  Read explain(int result, bool took_all_input);

  std::shared_ptr<const Context> context_;
  SslPointer ssl_;
  std::unique_ptr<KeyTracker> tracker_;
  std::string_view* input_ = nullptr;  // During read().
  std::string output_;
  std::optional<Alert> alert_;
  bool established_ = false;
  bool writes_ = true;
};

}  // namespace velocity::tls
