// An upstream's responses. The first byte is H for the answer to a HEAD, the second sets the size
// of the pieces, and the rest is what the upstream sends.
#include "core/codec/hop_by_hop.h"
#include "core/codec/http1_writer.h"
#include "core/codec/response_parser.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

struct ParsedResponse {
  enum class Ending { kOpen, kWhole, kRefused };

  std::string heads;  // As a client would get them.
  std::optional<std::uint64_t> length;
  bool may_have_body = false;
  std::string body;
  Ending ending = Ending::kOpen;
  std::size_t bytes = 0;  // Of one that is whole.
  bool keeps_connection = false;

  bool operator==(const ParsedResponse&) const = default;
};

void note_response_head(const ResponseHead& head, ParsedResponse& parsed) {
  REQUIRE(head.status >= 100 && head.status <= 999 && is_field_value(head.reason));
  const HopByHopFields hop_by_hop{std::span<const Field>{}};
  for (const auto& [name, value] : head.fields) {
    REQUIRE(is_token(name) && is_field_value(value));
    REQUIRE(!equals_ignoring_case(name, "Content-Length"));
    REQUIRE(!hop_by_hop.contain(name) || head.status == 101);
  }
  append_http1_interim_head(parsed.heads, head);
  parsed.length = head.content_length;
  parsed.may_have_body = status_allows_body(head.status) || head.status == 101;
}

ParsedResponse parse_in_pieces(ResponseParser& parser, std::string_view input, bool answers_head,
                               std::size_t piece_bytes) {
  using enum ParsedResponse::Ending;
  ParsedResponse parsed;
  std::size_t used = 0;
  parser.begin(answers_head);
  while (used < input.size()) {
    const std::string piece{input.substr(used, piece_bytes)};
    for (std::string_view rest = piece;;) {
      const auto [consumed, event] = parser.feed(rest);
      REQUIRE(consumed <= rest.size());
      rest.remove_prefix(consumed);
      used += consumed;
      if (std::holds_alternative<ResponseParser::Head>(event)) {
        note_response_head(parser.head(), parsed);
      } else if (const auto* body = std::get_if<ResponseParser::Body>(&event)) {
        REQUIRE(parsed.may_have_body && lies_within(body->bytes, piece));
        parsed.body += body->bytes;
      } else if (std::holds_alternative<ResponseParser::NeedMore>(event)) {
        REQUIRE(rest.empty());
        break;
      } else {
        parsed.ending = std::holds_alternative<ResponseParser::End>(event) ? kWhole : kRefused;
        parsed.bytes = parsed.ending == kWhole ? used : 0;
        parsed.keeps_connection = parsed.ending == kWhole && parser.keeps_connection();
        return parsed;
      }
    }
  }
  return parsed;
}

}  // namespace

void fuzz_responses(std::string_view input) {
  const bool answers_head = take_byte(input) == 'H';
  const std::size_t piece_bytes = static_cast<unsigned char>(take_byte(input)) % 16 + 1;

  // One parser for all, as on a kept connection: no response leaves a trace in the next.
  ResponseParser parser;
  const ParsedResponse whole = parse_in_pieces(parser, input, answers_head, input.size());
  REQUIRE(parse_in_pieces(parser, input, answers_head, piece_bytes) == whole);
  if (whole.length) REQUIRE(whole.body.size() <= *whole.length);
  if (whole.ending != ParsedResponse::Ending::kWhole) return;

  if (answers_head) REQUIRE(whole.body.empty());
  if (!answers_head && whole.may_have_body && whole.length)
    REQUIRE(whole.body.size() == *whole.length);
  // It ends at its last byte, and no sooner.
  REQUIRE(parse_in_pieces(parser, input.substr(0, whole.bytes), answers_head, input.size()) ==
          whole);
  REQUIRE(parse_in_pieces(parser, input.substr(0, whole.bytes - 1), answers_head, input.size())
              .ending == ParsedResponse::Ending::kOpen);
}

}  // namespace velocity::fuzz
