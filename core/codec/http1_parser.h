// HTTP/1 requests from bytes, on llhttp. Where the bytes are split never matters.
#pragma once

#include <llhttp.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "core/base/units.h"
#include "core/codec/line_scanner.h"
#include "core/codec/request_checks.h"
#include "core/http/request.h"

namespace velocity {

// For one chunk line, and for how far all of them may outweigh the data that they frame.
inline constexpr std::size_t kChunkFramingBytesMax = 16 * kKiB;

class Http1Parser {
 public:
  struct NeedMore {};
  struct Head {};  // head() is complete.
  struct Body {
    std::string_view bytes;  // A part of what was fed, without chunk framing.
  };
  struct End {};
  using Reject = Refusal;
  using Event = std::variant<NeedMore, Head, Body, End, Reject>;
  struct Step {
    std::size_t consumed;
    Event event;
  };

  Http1Parser();
  Http1Parser(const Http1Parser&) = delete;
  Http1Parser& operator=(const Http1Parser&) = delete;

  // Call again with the rest, even an empty one, until NeedMore, End or Reject.
  Step feed(std::string_view bytes);

  // Valid from Head until reset().
  [[nodiscard]] const RequestHead& head() const { return head_; }

  // After End, readies the parser for the next request. It keeps its buffers unless they are large.
  void reset();
  // Likewise, for a connection that will bring no other request. It keeps no buffer.
  void release();

 private:
  enum class Stage { kHead, kData, kChunkEnd, kChunkSize, kTrailers, kDone };

  // All that starts afresh with each request.
  struct Progress {
    Stage stage = Stage::kHead;
    LineScanner lines;
    std::size_t allowance = kRequestHeadBytesMax;  // Bytes that the lines of this stage may take.
    std::size_t head_lines = 0;                    // Finished ones that are not empty.
    bool request_line_checked = false;
    bool in_extension = false;    // Of a chunk.
    std::uint64_t data_left = 0;  // Of the body, or of the chunk.
  };

  static const llhttp_settings_t kCallbacks;
  static Http1Parser& owner(llhttp_t* parser) { return *static_cast<Http1Parser*>(parser->data); }

  Step feed_head(std::string_view bytes);
  Step feed_data(std::string_view bytes);
  Step feed_chunk_lines(std::string_view bytes);
  std::optional<Reject> parse_fields(std::string_view lines);
  [[nodiscard]] Reject over_allowance() const;
  bool execute_chunk_line(std::string_view piece);
  void start_chunk(std::uint64_t bytes);
  bool execute(std::string_view bytes);

  llhttp_t llhttp_{};
  Progress progress_;
  std::string text_;  // The head as sent, which `head_` points into.
  RequestHead head_;
};

}  // namespace velocity
