#include "core/codec/response_parser.h"

#include "core/codec/hop_by_hop.h"

namespace velocity {
namespace {

constexpr std::string_view kResponseStart = "HTTP/1.";
constexpr std::string_view kHeadBeforeChunks =
    "PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n";

// As in nginx, a bare LF ends a line too. The client gets a head that is written anew.
std::string_view take_response_line(std::string_view& rest) {
  const std::string_view line = take_until(rest, '\n');
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

bool is_field_text(std::string_view text) {
  return std::ranges::none_of(text, [](char c) { return is_control(c) && c != '\t'; });
}

// The transport writes its own of these, and nginx passes on no X-Accel field.
bool is_for_server(std::string_view name) {
  return equals_ignoring_case(name, "Content-Length") || equals_ignoring_case(name, "Date") ||
         equals_ignoring_case(name, "Server") || starts_with_ignoring_case(name, "X-Accel-");
}

}  // namespace

struct ResponseParser::Framing {
  bool is_http10 = false;
  bool is_chunked = false;
};

void ResponseParser::begin(bool answers_head_request) {
  stage_ = Stage::kHead;
  answers_head_request_ = answers_head_request;
  interim_heads_ = 0;
  text_.clear();
}

ResponseParser::Step ResponseParser::feed(std::string_view bytes) {
  if (stage_ == Stage::kDone) return {0, End{}};
  if (stage_ == Stage::kChunked) return feed_chunks(bytes);
  if (bytes.empty()) return {0, NeedMore{}};
  if (stage_ == Stage::kUntilClose) return {bytes.size(), Body{bytes}};
  if (stage_ != Stage::kCounted) return feed_head(bytes);

  const std::string_view data = bytes.substr(0, bytes_left_);
  bytes_left_ -= data.size();
  if (bytes_left_ == 0) stage_ = Stage::kDone;
  return {data.size(), Body{data}};
}

ResponseParser::Step ResponseParser::feed_head(std::string_view bytes) {
  if (std::exchange(stage_, Stage::kHead) == Stage::kAfterInterim) text_.clear();
  const std::string_view allowed = bytes.substr(0, kHeadBytesMax - text_.size());
  std::size_t used = 0;
  bool is_complete = false;
  while (used < allowed.size() && !is_complete) {
    const std::size_t end = std::min(allowed.find('\n', used), allowed.size() - 1) + 1;
    text_ += allowed.substr(used, end - used);
    used = end;
    is_complete = text_.ends_with("\n\r\n") || text_.ends_with("\n\n");
  }

  if (!kResponseStart.starts_with(std::string_view{text_}.substr(0, kResponseStart.size())))
    return {used, Reject{"it is not HTTP/1"}};
  if (is_complete) {
    if (const auto refusal = parse_head()) return {used, *refusal};
    return {used, Head{}};
  }
  if (text_.size() == kHeadBytesMax) return {used, Reject{"its head is over 64 KB"}};
  return {used, NeedMore{}};
}

std::optional<ResponseParser::Reject> ResponseParser::parse_head() {
  std::string_view rest = text_;
  std::string_view line = take_response_line(rest);
  const std::string_view minor = take_until(line, ' ').substr(kResponseStart.size());
  const std::string_view code = take_until(line, ' ');
  head_ = {.status = parse_number<int>(code).value_or(0), .reason = trim(line)};
  if (minor.size() != 1 || !is_digit(minor.front()) || code.size() != 3 || head_.status < 100 ||
      !is_field_text(line)) {
    return Reject{"its status line is malformed"};
  }

  Framing framing{.is_http10 = minor == "0"};
  if (const auto refusal = read_fields(rest, framing)) return refusal;
  const HopByHopFields hop_by_hop{fields_};
  keeps_connection_ =
      !hop_by_hop.ask_to_close() && (!framing.is_http10 || hop_by_hop.ask_to_keep_alive());
  std::erase_if(fields_, [&](const Field& field) {
    if (head_.status == 101 && equals_ignoring_case(field.name, "Upgrade")) return false;
    return is_for_server(field.name) || hop_by_hop.contain(field.name);
  });
  head_.fields = fields_;

  choose_stage(framing);
  if (stage_ == Stage::kAfterInterim && ++interim_heads_ > kInterimHeadsMax)
    return Reject{"it has over 32 interim heads"};
  return std::nullopt;
}

// RFC 9112, sections 5 and 6.3.
std::optional<ResponseParser::Reject> ResponseParser::read_fields(std::string_view lines,
                                                                  Framing& framing) {
  fields_.clear();
  for (auto line = take_response_line(lines); !line.empty(); line = take_response_line(lines)) {
    const std::size_t line_bytes = line.size();
    const std::string_view name = take_until(line, ':');
    if (!is_token(name) || name.size() == line_bytes || !is_field_text(line))
      return Reject{"a header field is malformed or folded"};
    if (fields_.size() == kFieldsMax) return Reject{"it has over 1000 header fields"};
    const std::string_view value = trim(line);
    fields_.push_back({name, value});

    const bool is_length = equals_ignoring_case(name, "Content-Length");
    if (!is_length && !equals_ignoring_case(name, "Transfer-Encoding")) continue;
    if (head_.content_length || framing.is_chunked)
      return Reject{"more than one field gives the length of its body"};
    if (is_length) {
      head_.content_length = parse_number<std::uint64_t>(value);
      if (!head_.content_length) return Reject{"its Content-Length is not a number"};
    } else {
      if (framing.is_http10) return Reject{"HTTP/1.0 has no Transfer-Encoding"};
      framing.is_chunked = equals_ignoring_case(value, "chunked");
      if (!framing.is_chunked) return Reject{"it has another transfer coding than chunked"};
    }
  }
  return std::nullopt;
}

void ResponseParser::choose_stage(const Framing& framing) {
  if (head_.status < 200) {
    head_.content_length.reset();
    stage_ = head_.status == 101 ? Stage::kUntilClose : Stage::kAfterInterim;
  } else if (answers_head_request_ || !status_allows_body(head_.status)) {
    stage_ = Stage::kDone;
    // A careless upstream sends the body after all, and it would pass for the next response.
    if (framing.is_chunked || head_.content_length.value_or(answers_head_request_ ? 1 : 0) > 0)
      keeps_connection_ = false;
  } else if (framing.is_chunked) {
    stage_ = Stage::kChunked;
    chunks_.reset();
    chunks_.feed(kHeadBeforeChunks);
  } else if (head_.content_length) {
    bytes_left_ = *head_.content_length;
    stage_ = bytes_left_ > 0 ? Stage::kCounted : Stage::kDone;
  } else {
    stage_ = Stage::kUntilClose;
  }
}

ResponseParser::Step ResponseParser::feed_chunks(std::string_view bytes) {
  const auto [consumed, event] = chunks_.feed(bytes);
  if (const auto* body = std::get_if<Http1Parser::Body>(&event))
    return {consumed, Body{body->bytes}};
  if (const auto* refusal = std::get_if<Refusal>(&event)) return {consumed, Reject{refusal->cause}};
  if (!std::holds_alternative<Http1Parser::End>(event)) return {consumed, NeedMore{}};
  stage_ = Stage::kDone;
  return {consumed, End{}};
}

}  // namespace velocity
