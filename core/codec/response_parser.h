// An upstream's HTTP/1 responses from bytes. Where the bytes are split never matters. Whatever two
// readers could frame differently is refused, since the connection goes on to serve other visitors.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/codec/http1_parser.h"
#include "core/http/response.h"

namespace velocity {

class ResponseParser {
 public:
  static constexpr std::size_t kHeadBytesMax = 64 * kKiB;
  static constexpr std::size_t kFieldsMax = 1000;
  static constexpr unsigned kInterimHeadsMax = 32;

  struct NeedMore {};
  struct Head {};  // head() is complete. Another follows a 1xx, but all after a 101 is its body.
  struct Body {
    std::string_view bytes;  // A part of what was fed, without chunk framing.
  };
  struct End {};
  struct Reject {
    std::string_view cause;  // Static text.
  };
  using Event = std::variant<NeedMore, Head, Body, End, Reject>;
  struct Step {
    std::size_t consumed;
    Event event;
  };

  // Before each response.
  void begin(bool answers_head_request);
  // Call again with the rest, even an empty one, until NeedMore, End or Reject.
  Step feed(std::string_view bytes);

  // Without the fields that are meant for this hop, but for the Upgrade of a 101. Valid from Head
  // until the next call.
  [[nodiscard]] const ResponseHead& head() const { return head_; }
  // Whether the end of the connection would be the proper end of the body.
  [[nodiscard]] bool ends_with_connection() const { return stage_ == Stage::kUntilClose; }
  // After End: whether another request may follow.
  [[nodiscard]] bool keeps_connection() const { return keeps_connection_; }

 private:
  enum class Stage { kHead, kAfterInterim, kCounted, kChunked, kUntilClose, kDone };
  struct Framing;

  Step feed_head(std::string_view bytes);
  Step feed_chunks(std::string_view bytes);
  std::optional<Reject> parse_head();
  std::optional<Reject> read_fields(std::string_view lines, Framing& framing);
  void choose_stage(const Framing& framing);

  Stage stage_ = Stage::kHead;
  bool answers_head_request_ = false;
  bool keeps_connection_ = false;
  unsigned interim_heads_ = 0;
  std::uint64_t bytes_left_ = 0;
  std::string text_;  // The head as sent, which `head_` points into.
  std::vector<Field> fields_;
  ResponseHead head_;
  Http1Parser chunks_;  // A chunked body is the same in both directions.
};

}  // namespace velocity
