// A server's side of RFC 6455, for text messages: the handshake's checks, and frames through wslay.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/result.h"
#include "core/http/request.h"

namespace velocity::pusher {

inline constexpr std::string_view kWebSocketVersion = "13";

// Whether it is a GET that names this protocol and version.
bool asks_for_websocket(const RequestHead& request);
// The value of Sec-WebSocket-Accept. Nothing if the request's key is not 16 bytes in base64.
std::optional<std::string> accept_value(const RequestHead& request);

enum class Opcode : std::uint8_t { kText = 1, kClose = 8, kPing = 9, kPong = 10 };

// Those from 4000 on are Pusher's, and also serve in its errors.
enum class Code : std::uint16_t {
  kProtocolError = 1002,
  kUnsupportedData = 1003,
  kInvalidText = 1007,
  kTooBig = 1009,
  kInvalidVersion = 4006,
  kUnsupportedVersion = 4007,
  kUnauthorized = 4009,
  kOverCapacity = 4100,  // The client comes back after a pause.
  kReconnect = 4200,     // It comes back at once.
  kNoPong = 4201,
  kClientEventRate = 4301,
};

// Why a connection is to be closed.
struct Closure {
  Code code;
  std::string_view reason;  // A literal, of at most 123 bytes.
};

// A whole frame. The payload of any but kText has at most 125 bytes.
std::string make_frame(Opcode opcode, std::string_view payload = {});
std::string make_close_frame(const Closure& closure);

// A whole message, or a control frame. Text, also that of a close, is valid UTF-8.
struct Received {
  Opcode opcode;
  std::string payload;

  bool operator==(const Received&) const = default;
};

// It holds memory only while a frame or a fragmented message is under way.
class FrameReader {
 public:
  using Outcome = tl::expected<std::optional<Received>, Closure>;

  FrameReader();
  ~FrameReader();

  // Takes from `input`. Call it until it returns nothing, which means that it has taken all, or
  // until it fails, after which it is of no more use.
  [[nodiscard]] Outcome next(std::string_view& input);
  [[nodiscard]] bool is_idle() const { return !progress_; }

 private:
  class Progress;

  std::unique_ptr<Progress> progress_;
};

}  // namespace velocity::pusher
