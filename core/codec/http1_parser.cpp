// The head is collected first, so that llhttp sees it in one piece and every view is contiguous.
// llhttp reads fields and chunk framing. The request line is read here, since llhttp knows only a
// fixed list of methods and, in its strict mode, only ASCII targets.
#include "core/codec/http1_parser.h"

#include <algorithm>
#include <utility>

#include "core/http/syntax.h"

namespace velocity {
namespace {

using Line = LineScanner::Line;

constexpr std::string_view kInternalRedirectRequestLine = "PUT / HTTP/1.1\r\n";

// What an idle connection may keep.
constexpr std::size_t kKeptTextBytesMax = 1152;
constexpr std::size_t kKeptFieldsMax = 20;

// A size of 16 digits and two line ends.
constexpr std::size_t kPlainChunkFramingBytes = 20;

constexpr Refusal kBadChunk{400, "the chunked body is malformed"};

std::optional<Refusal> refusal_of(Line line) {
  if (line == Line::kBareBreak) return Refusal{400, "a line does not end in CR LF"};
  if (line == Line::kFolded) return Refusal{400, "a line is folded"};
  return std::nullopt;
}

Refusal refusal_of(llhttp_errno_t error) {
  switch (error) {
    case HPE_INVALID_CONTENT_LENGTH:
    case HPE_UNEXPECTED_CONTENT_LENGTH:
    case HPE_INVALID_TRANSFER_ENCODING:
      return {400, "Content-Length or Transfer-Encoding is invalid, or they are in conflict"};
    default: return kMalformedField;
  }
}

}  // namespace

constinit const llhttp_settings_t Http1Parser::kCallbacks{
    .on_header_field =
        [](llhttp_t* parser, const char* at, std::size_t bytes) {
          Http1Parser& self = owner(parser);
          if (self.progress_.stage == Stage::kHead) self.head_.fields.push_back({{at, bytes}, {}});
          return 0;
        },
    .on_header_value =
        [](llhttp_t* parser, const char* at, std::size_t bytes) {
          Http1Parser& self = owner(parser);
          if (self.progress_.stage == Stage::kHead) {
            self.head_.fields.back().value = trim({at, bytes});
          }
          return 0;
        },
    .on_headers_complete =
        [](llhttp_t* parser) {
          parser->upgrade = 0;  // An upgrade is the handler's to grant, after the whole request.
          return int{HPE_PAUSED};
        },
    .on_message_complete =
        [](llhttp_t* parser) {
          owner(parser).progress_.stage = Stage::kDone;
          return 0;
        },
    .on_chunk_header =
        [](llhttp_t* parser) {
          owner(parser).start_chunk(parser->content_length);
          return 0;
        },
};

Http1Parser::Http1Parser() {
  llhttp_init(&llhttp_, HTTP_REQUEST, &kCallbacks);
  llhttp_.data = this;
}

Http1Parser::Step Http1Parser::feed(std::string_view bytes) {
  switch (progress_.stage) {
    case Stage::kHead: return feed_head(bytes);
    case Stage::kData: return feed_data(bytes);
    case Stage::kDone: return {0, End{}};
    default: return feed_chunk_lines(bytes);
  }
}

void Http1Parser::reset() {
  llhttp_reset(&llhttp_);
  progress_ = {};
  text_.clear();
  if (text_.capacity() > kKeptTextBytesMax) text_.shrink_to_fit();
  head_.fields.clear();
  if (head_.fields.capacity() > kKeptFieldsMax) head_.fields.shrink_to_fit();
  head_ = {.fields = std::move(head_.fields)};
}

void Http1Parser::release() {
  reset();
  text_.shrink_to_fit();
  head_ = {};
}

Http1Parser::Step Http1Parser::feed_head(std::string_view bytes) {
  const std::string_view allowed = bytes.substr(0, progress_.allowance);
  std::size_t used = 0;
  bool complete = false;
  std::optional<Reject> refusal;
  while (used < allowed.size() && !complete && !refusal) {
    const auto [taken, line] = progress_.lines.scan(allowed.substr(used));
    used += taken;
    refusal = refusal_of(line);
    if (line == Line::kText) ++progress_.head_lines;
    complete = line == Line::kEmpty && progress_.head_lines > 0;
  }
  progress_.allowance -= used;
  // Where the text moves, the request line is read again: a refusal's log line needs its views.
  if (text_.size() + used > text_.capacity()) progress_.request_line_checked = false;
  text_.append(allowed.substr(0, used));
  if (!complete && !refusal && progress_.allowance == 0) refusal = over_allowance();

  // A bad request line is refused without waiting for the rest, which may never come.
  std::string_view rest = text_;
  if (complete || (progress_.head_lines > 0 && !progress_.request_line_checked)) {
    progress_.request_line_checked = true;
    rest.remove_prefix(rest.find_first_not_of(kLineEnd));  // RFC 9112, section 2.2.
    if (const auto bad = read_request_line(take_until(rest, '\r'), head_)) return {used, *bad};
  } else if (!rest.empty() && rest.front() != '\r' && !is_token_char(rest.front())) {
    return {used, Reject{400, "this is not a plain HTTP request"}};
  }

  if (refusal) return {used, *refusal};
  if (!complete) return {used, NeedMore{}};
  if (const auto bad = reduce_target(text_, head_)) return {used, *bad};
  if (const auto bad = parse_fields(rest.substr(1))) return {used, *bad};
  return {used, Head{}};
}

std::optional<Http1Parser::Reject> Http1Parser::parse_fields(std::string_view lines) {
  const std::size_t field_count = progress_.head_lines - 1;
  if (field_count > kRequestFieldsMax) return kTooManyFields;
  head_.fields.reserve(field_count);

  execute(kInternalRedirectRequestLine);
  execute(lines);
  if (llhttp_get_errno(&llhttp_) != HPE_PAUSED) return refusal_of(llhttp_get_errno(&llhttp_));
  if (head_.fields.size() != field_count ||
      std::ranges::any_of(head_.fields, &std::string_view::empty, &Field::name)) {
    return refusal_of(HPE_INVALID_HEADER_TOKEN);
  }
  if (const auto refusal = interpret_fields(head_)) return refusal;

  // The body is framed by what `head_` says, so llhttp must have read the same.
  progress_.data_left = head_.content_length.value_or(0);
  if (head_.chunked != ((llhttp_.flags & F_CHUNKED) != 0) ||
      progress_.data_left != llhttp_.content_length) {
    return refusal_of(HPE_INVALID_TRANSFER_ENCODING);
  }
  llhttp_resume(&llhttp_);
  if (head_.chunked) {
    progress_.stage = Stage::kChunkSize;
    progress_.allowance = kChunkFramingBytesMax;
  } else {
    progress_.stage = progress_.data_left > 0 ? Stage::kData : Stage::kDone;
  }
  return std::nullopt;
}

Http1Parser::Step Http1Parser::feed_data(std::string_view bytes) {
  if (bytes.empty()) return {0, NeedMore{}};
  const std::string_view data = bytes.substr(0, progress_.data_left);
  if (head_.chunked && !execute(data)) return {0, kBadChunk};
  progress_.data_left -= data.size();
  if (progress_.data_left == 0) progress_.stage = head_.chunked ? Stage::kChunkEnd : Stage::kDone;
  return {data.size(), Body{data}};
}

// llhttp gets one checked line at a time, so it never runs ahead into data or the next request.
Http1Parser::Step Http1Parser::feed_chunk_lines(std::string_view bytes) {
  std::size_t used = 0;
  while (used < bytes.size()) {
    if (progress_.allowance == 0) return {used, over_allowance()};
    const auto [taken, line] = progress_.lines.scan(bytes.substr(used, progress_.allowance));
    if (const auto refusal = refusal_of(line)) return {used, *refusal};
    if (progress_.stage == Stage::kChunkEnd) {
      if (line == Line::kText || progress_.lines.has_text()) return {used, kBadChunk};
      if (line == Line::kEmpty) progress_.stage = Stage::kChunkSize;
    }
    progress_.allowance -= taken;
    if (!execute_chunk_line(bytes.substr(used, taken))) return {used, kBadChunk};
    used += taken;

    if (progress_.stage == Stage::kDone) return {used, End{}};
    if (progress_.stage == Stage::kData) {
      Step step = feed_data(bytes.substr(used));
      step.consumed += used;
      return step;
    }
  }
  return {used, NeedMore{}};
}

// Extensions mean nothing here, and llhttp 8.1 refuses a second one, so it never sees them.
bool Http1Parser::execute_chunk_line(std::string_view piece) {
  if (progress_.stage != Stage::kChunkSize) return execute(piece);
  const std::size_t line_end = std::min(piece.find_first_of(kLineEnd), piece.size());
  const std::size_t size_end = progress_.in_extension ? 0 : std::min(piece.find(';'), line_end);
  const std::string_view extension = piece.substr(size_end, line_end - size_end);
  progress_.in_extension = !extension.empty() && line_end == piece.size();
  return std::ranges::none_of(extension, [](char c) { return is_control(c) && c != '\t'; }) &&
         execute(piece.substr(0, size_end)) && execute(piece.substr(line_end));
}

void Http1Parser::start_chunk(std::uint64_t bytes) {
  if (bytes == 0) {
    progress_.stage = Stage::kTrailers;
    progress_.allowance = kRequestHeadBytesMax;
    return;
  }
  progress_.stage = Stage::kData;
  progress_.data_left = bytes;
  const std::size_t earned = std::min(bytes, kChunkFramingBytesMax) + kPlainChunkFramingBytes;
  progress_.allowance = std::min(progress_.allowance + earned, kChunkFramingBytesMax);
}

Http1Parser::Reject Http1Parser::over_allowance() const {
  if (progress_.stage == Stage::kTrailers) return kTrailersTooLarge;
  if (progress_.stage != Stage::kHead) return {400, "the chunk extensions are too long"};
  if (progress_.head_lines == 0) return {414, "the request line is over 64 KB"};
  return kHeadTooLarge;
}

bool Http1Parser::execute(std::string_view bytes) {
  return llhttp_execute(&llhttp_, bytes.data(), bytes.size()) == HPE_OK;
}

}  // namespace velocity
