#include "core/pusher/websocket.h"

#include <wslay/wslay.h>

#include <new>
#include <utility>

#include "core/base/json_text.h"
#include "core/http/syntax.h"
#include "core/pusher/digests.h"
#include "core/pusher/limits.h"

namespace velocity::pusher {
namespace {

struct FreeFrameContext {
  void operator()(wslay_frame_context* context) const { ::wslay_frame_context_free(context); }
};
using FrameContext = std::unique_ptr<wslay_frame_context, FreeFrameContext>;

FrameContext make_frame_context(const wslay_frame_callbacks& callbacks, void* user_data) {
  wslay_frame_context* context = nullptr;
  if (::wslay_frame_context_init(&context, &callbacks, user_data) != 0) throw std::bad_alloc{};
  return FrameContext{context};
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t bytes = utf8_sequence_bytes(text);
    if (bytes == 0) return false;
    text.remove_prefix(bytes);
  }
  return true;
}

// Section 7.4, and the codes that IANA has added since.
bool starts_with_close_code(std::string_view payload) {
  if (payload.size() < 2) return false;
  const int code =
      static_cast<unsigned char>(payload[0]) * 256 + static_cast<unsigned char>(payload[1]);
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
         (code >= 3000 && code <= 4999);
}

// With its mask. wslay refuses a length that is not written in its shortest form.
std::uint64_t client_frame_bytes(std::uint64_t payload_bytes) {
  if (payload_bytes < 126) return 6 + payload_bytes;
  return (payload_bytes <= 0xFFFF ? 8 : 14) + payload_bytes;
}

tl::unexpected<Closure> close_with(Code code, std::string_view reason) {
  return tl::unexpected{Closure{code, reason}};
}

}  // namespace

bool asks_for_websocket(const RequestHead& request) {
  return request.method == "GET" &&
         lists_token(request.find("Upgrade").value_or(""), "websocket") &&
         request.find("Sec-WebSocket-Version") == kWebSocketVersion;
}

std::optional<std::string> accept_value(const RequestHead& request) {
  const std::string_view key = request.find("Sec-WebSocket-Key").value_or("");
  const auto is_base64 = [](char c) { return is_letter(c) || is_digit(c) || is_one_of(c, "+/"); };
  if (key.size() != 24 || !key.ends_with("==") ||
      !std::ranges::all_of(key.substr(0, 22), is_base64)) {
    return std::nullopt;
  }
  return sha1_in_base64(std::string{key} + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11");
}

std::string make_frame(Opcode opcode, std::string_view payload) {
  constexpr std::size_t kHeaderBytesMax = 10;
  std::string frame;
  frame.reserve(kHeaderBytesMax + payload.size());
  const auto append = [](const std::uint8_t* bytes, std::size_t size, int /*flags*/, void* to) {
    static_cast<std::string*>(to)->append(reinterpret_cast<const char*>(bytes), size);
    return static_cast<ssize_t>(size);
  };
  wslay_frame_iocb whole{.fin = 1,
                         .opcode = static_cast<std::uint8_t>(opcode),
                         .payload_length = payload.size(),
                         .data = reinterpret_cast<const std::uint8_t*>(payload.data()),
                         .data_length = payload.size()};
  ::wslay_frame_send(make_frame_context({.send_callback = append}, &frame).get(), &whole);
  return frame;
}

std::string make_close_frame(const Closure& closure) {
  const auto code = static_cast<std::uint16_t>(closure.code);
  std::string payload{static_cast<char>(code >> 8), static_cast<char>(code & 0xFF)};
  return make_frame(Opcode::kClose, payload.append(closure.reason));
}

class FrameReader::Progress {
 public:
  Outcome next(std::string_view& input) {
    input_ = &input;
    while (true) {
      wslay_frame_iocb piece{};
      const ssize_t result = ::wslay_frame_recv(context_.get(), &piece);
      if (result == WSLAY_ERR_WANT_READ) return std::nullopt;
      if (result < 0) return close_with(Code::kProtocolError, "The frame's header is malformed");
      if (frame_payload_bytes_ == 0) {
        if (const auto fault = check_header(piece)) return tl::unexpected{*fault};
      }

      const bool is_control_frame = wslay_is_ctrl_frame(piece.opcode) != 0;
      (is_control_frame ? control_ : message_)
          .append(reinterpret_cast<const char*>(piece.data), piece.data_length);
      frame_payload_bytes_ += piece.data_length;
      if (frame_payload_bytes_ < piece.payload_length) continue;

      unfinished_bytes_ -= client_frame_bytes(std::exchange(frame_payload_bytes_, 0));
      if (is_control_frame) return take_control_frame(static_cast<Opcode>(piece.opcode));
      awaits_continuation_ = piece.fin == 0;
      if (!awaits_continuation_) return take_message();
    }
  }

  [[nodiscard]] bool is_between_messages() const {
    return unfinished_bytes_ == 0 && !awaits_continuation_;
  }

 private:
  static ssize_t supply(std::uint8_t* buffer, std::size_t room, int /*flags*/, void* user_data) {
    auto& self = *static_cast<Progress*>(user_data);
    const std::size_t bytes = self.input_->copy(reinterpret_cast<char*>(buffer), room);
    self.input_->remove_prefix(bytes);
    self.unfinished_bytes_ += bytes;
    return static_cast<ssize_t>(bytes);
  }

  [[nodiscard]] std::optional<Closure> check_header(const wslay_frame_iocb& frame) const {
    if (frame.mask == 0) return Closure{Code::kProtocolError, "The frame is not masked"};
    if (frame.rsv != 0) return Closure{Code::kProtocolError, "A reserved bit is set"};
    switch (frame.opcode) {
      case WSLAY_CONNECTION_CLOSE:
      case WSLAY_PING:
      case WSLAY_PONG: return std::nullopt;
      case WSLAY_BINARY_FRAME:
        return Closure{Code::kUnsupportedData, "Binary messages are not supported"};
      case WSLAY_TEXT_FRAME:
      case WSLAY_CONTINUATION_FRAME:
        if (awaits_continuation_ != (frame.opcode == WSLAY_CONTINUATION_FRAME)) {
          return Closure{Code::kProtocolError, "The fragments are out of order"};
        }
        if (frame.payload_length > kClientMessageBytesMax - message_.size()) {
          return Closure{Code::kTooBig, "The message is too large"};
        }
        return std::nullopt;
      default: return Closure{Code::kProtocolError, "The opcode is unknown"};
    }
  }

  Outcome take_control_frame(Opcode opcode) {
    if (opcode == Opcode::kClose && !control_.empty()) {
      if (!starts_with_close_code(control_)) {
        return close_with(Code::kProtocolError, "The close code is invalid");
      }
      if (!is_utf8(std::string_view{control_}.substr(2))) {
        return close_with(Code::kInvalidText, "The reason is not UTF-8");
      }
    }
    return Received{opcode, std::exchange(control_, {})};
  }

  Outcome take_message() {
    if (!is_utf8(message_)) return close_with(Code::kInvalidText, "The message is not UTF-8");
    return Received{Opcode::kText, std::exchange(message_, {})};
  }

  FrameContext context_ = make_frame_context({.recv_callback = supply}, this);
  std::string_view* input_ = nullptr;      // Only during next().
  std::uint64_t unfinished_bytes_ = 0;     // Given to wslay, of frames that are not yet whole.
  std::uint64_t frame_payload_bytes_ = 0;  // So far.
  bool awaits_continuation_ = false;
  std::string message_;
  std::string control_;  // It may come between a message's fragments.
};

FrameReader::FrameReader() = default;
FrameReader::~FrameReader() = default;

FrameReader::Outcome FrameReader::next(std::string_view& input) {
  if (!progress_) {
    if (input.empty()) return std::nullopt;
    progress_ = std::make_unique<Progress>();
  }
  Outcome outcome = progress_->next(input);
  if (input.empty() && progress_->is_between_messages()) progress_.reset();
  return outcome;
}

}  // namespace velocity::pusher
