// Requests as they arrive. The first byte picks the protocol, or a whole connection.
#include <fmt/core.h>

#include <array>
#include <random>

#include "core/codec/http1_parser.h"
#include "core/codec/http2_budget.h"
#include "core/codec/http2_head.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

// Each piece is an allocation of its own, so the sanitizer sees a view that outlives it.
template <class Feed>
void feed_in_pieces(std::string_view wire, std::size_t piece_bytes_max, Feed feed) {
  std::minstd_rand random{std::hash<std::string_view>{}(wire)};
  while (!wire.empty()) {
    const std::string_view next = wire.substr(0, 1 + random() % piece_bytes_max);
    const std::vector<char> piece(next.begin(), next.end());
    wire.remove_prefix(piece.size());
    if (!feed({piece.data(), piece.size()})) return;
  }
}

void check_accepted_head(const RequestHead& head) {
  REQUIRE(is_valid_method_and_target(head) && head.method != "CONNECT");
  REQUIRE(head.target.starts_with('/') || (head.target == "*" && head.method == "OPTIONS"));
  REQUIRE(!is_one_of('#', head.target));
  REQUIRE(head.host.empty() ? head.version == HttpVersion::k10 : is_valid_host(head.host));
  REQUIRE(head.host.find_first_of("/\\@?# ") == std::string_view::npos);
  REQUIRE(!(head.chunked && head.content_length));
  for (const auto& [name, value] : head.fields) {
    REQUIRE(is_token(name));
    REQUIRE(is_field_value(value) && value == trim(value));
  }
}

// All that does not depend on the protocol.
std::string meaning_of(const RequestHead& head) {
  std::string text = fmt::format("{} {} {} {} {}\n", head.method, head.target, head.host,
                                 head.content_length.value_or(0), head.expects_continue);
  for (const auto& [name, value] : head.fields) text.append(name).append(":").append(value) += '\n';
  return text;
}

// Writes down all that a connection would learn from the parser.
class Transcript {
 public:
  // False after a refusal.
  bool feed(std::string_view bytes) {
    for (;;) {
      const auto [consumed, event] = parser_.feed(bytes);
      REQUIRE(consumed <= bytes.size());
      if (const auto* refusal = std::get_if<Http1Parser::Reject>(&event)) return note(*refusal);
      if (const auto* body = std::get_if<Http1Parser::Body>(&event)) {
        REQUIRE(!body->bytes.empty() && lies_within(body->bytes, bytes.substr(0, consumed)));
        body_bytes_ += body->bytes.size();
        text_ += body->bytes;
      }
      bytes.remove_prefix(consumed);
      offset_ += consumed;
      if (std::holds_alternative<Http1Parser::Head>(event)) note_head();
      if (std::holds_alternative<Http1Parser::End>(event)) note_end();
      if (std::holds_alternative<Http1Parser::NeedMore>(event)) break;
    }
    REQUIRE(bytes.empty());
    return true;
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  bool note(const Refusal& refusal) {
    REQUIRE(refusal.status >= 400 && !refusal.cause.empty());
    // The access log reads the request line of a refused request too.
    const std::string logged = fmt::format("{} {}", parser_.head().method, parser_.head().target);
    REQUIRE(logged.size() <= kRequestHeadBytesMax + 1);
    // Not the cause: of two faults in one line, either may be named.
    text_ += fmt::format("refused with {}", refusal.status);
    return false;
  }

  void note_head() {
    const RequestHead& head = parser_.head();
    check_accepted_head(head);
    REQUIRE(head.fields.size() <= kRequestFieldsMax);
    REQUIRE(offset_ - request_offset_ <= kRequestHeadBytesMax);
    text_ += fmt::format("{} {} {} {}", protocol_name(head.version), head.chunked, head.keep_alive,
                         meaning_of(head));
  }

  void note_end() {
    REQUIRE(parser_.head().chunked || parser_.head().content_length.value_or(0) == body_bytes_);
    text_ += fmt::format("ends at {}\n", offset_);
    request_offset_ = offset_;
    body_bytes_ = 0;
    parser_.reset();
  }

  Http1Parser parser_;
  std::string text_;
  std::size_t offset_ = 0;
  std::size_t request_offset_ = 0;
  std::uint64_t body_bytes_ = 0;
};

std::string transcribe(std::string_view wire, std::size_t piece_bytes_max) {
  Transcript transcript;
  feed_in_pieces(wire, piece_bytes_max,
                 [&](std::string_view piece) { return transcript.feed(piece); });
  return transcript.text();
}

void check_http1(std::string_view wire) {
  Transcript whole;
  whole.feed(wire);
  REQUIRE(transcribe(wire, 2 + wire.size() / 4) == whole.text());
  if (wire.size() <= kKiB) REQUIRE(transcribe(wire, 1) == whole.text());
}

// "COUNT|before|repeated|after" reaches the limits from a short input.
void check_long_http1(std::string_view input) {
  std::uint64_t count = take_number(input, '|');
  std::string wire{take_until(input, '|')};
  const std::string_view repeated = take_until(input, '|');
  while (count-- > 0 && !repeated.empty() && wire.size() < kRequestHeadBytesMax + kKiB) {
    wire += repeated;
  }
  check_http1(wire.append(input));
}

// What nghttp2 hands over as valid. It resets a stream that has a field of the connection's.
bool passes_nghttp2(const Field& field) {
  constexpr auto kConnections = std::to_array<std::string_view>(
      {"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"});
  return is_token(field.name.substr(field.name.starts_with(':') ? 1 : 0)) &&
         std::ranges::equal(field.name, field.name, {}, to_lower) && is_field_value(field.value) &&
         !contains_ignoring_case(kConnections, field.name);
}

// Lines of "name value". What is accepted must mean the same when it is written as HTTP/1.
void check_http2_head(std::string_view lines) {
  const bool body_follows = take_input_line(lines) == "body";
  Http2Head built;
  bool has_malformed = false;
  while (!lines.empty()) {
    std::string_view line = take_input_line(lines);
    const Field field{take_until(line, ' '), line};
    has_malformed |= !passes_nghttp2(field);
    passes_nghttp2(field) ? built.add(field) : built.add_malformed(field);
  }
  if (built.finish(body_follows)) return;
  const RequestHead& head = built.head();
  REQUIRE(!has_malformed);
  REQUIRE(!body_follows || head.has_body());
  check_accepted_head(head);
  if (built.bytes() > kRequestHeadBytesMax / 2 || head.fields.size() > kRequestFieldsMax) return;

  std::string wire = fmt::format("{} {} HTTP/1.1\r\n", head.method, head.target);
  for (const auto& [name, value] : head.fields) wire += fmt::format("{}: {}\r\n", name, value);
  Http1Parser parser;
  REQUIRE(std::holds_alternative<Http1Parser::Head>(parser.feed(wire += kLineEnd).event));
  REQUIRE(meaning_of(parser.head()) == meaning_of(head));
}

constexpr std::size_t kFramesLeft = 3;

Http2Budget nearly_spent_budget() {
  Http2Budget budget{Time{}};
  budget.note_input(kHttp2Preface, {});
  const std::size_t empty_frames = Http2Budget::kFramesAtOnce - kFramesLeft;
  budget.note_input(std::string(empty_frames * kHttp2FrameHeaderBytes, '\0'), {});
  return budget;
}

void check_http2_budget(std::string_view frames) {
  static const Http2Budget kNearlySpent = nearly_spent_budget();
  Http2Budget budget = kNearlySpent;
  feed_in_pieces(frames, 2 * kHttp2FrameHeaderBytes, [&](std::string_view piece) {
    budget.note_input(piece, {});
    return true;
  });

  std::size_t idle_frames = 0;
  while (frames.size() >= kHttp2FrameHeaderBytes) {
    const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(frames[at]); };
    const std::size_t length = (byte(0) * 256U + byte(1)) * 256U + byte(2);
    const bool may_be_padding = (byte(4) & 8) != 0 && length <= 256;
    if (byte(3) != 0 || length == 0 || may_be_padding) ++idle_frames;
    frames.remove_prefix(std::min(frames.size(), kHttp2FrameHeaderBytes + length));
  }
  REQUIRE(budget.has_too_many_frames() == (idle_frames > kFramesLeft));
}

}  // namespace

void fuzz_requests(std::string_view input) {
  switch (take_byte(input)) {
    case '1': return check_http1(input);
    case 'l': return check_long_http1(input);
    case '2': return check_http2_head(input);
    case 'f': return check_http2_budget(input);
    case 'c': return fuzz_connection(input);
    default: return;
  }
}

}  // namespace velocity::fuzz
