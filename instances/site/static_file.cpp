#include "instances/site/static_file.h"

#include <fmt/core.h>

#include <array>
#include <random>
#include <vector>

#include "core/http/conditions.h"
#include "core/http/ranges.h"
#include "instances/exchange/answers.h"

namespace velocity {
namespace {

// The type, the validators, and one more.
std::array<Field, 4> fields_of(const StaticFile& file, std::string_view type, Field last) {
  return {
      {{"Content-Type", type}, {"Last-Modified", file.last_modified}, {"ETag", file.etag}, last}};
}

std::string content_range(const StaticFile& file, ByteRange range) {
  return fmt::format("bytes {}-{}/{}", range.offset, range.offset + range.length - 1, file.size);
}

void send(Exchange& exchange, int status, const StaticFile& file, ByteRange range, Field field) {
  const auto fields = fields_of(file, file.media_type, field);
  exchange.start({.status = status, .fields = fields, .content_length = range.length});
  if (range.length > 0) exchange.write(file.content, range.offset, range.length);
  exchange.finish();
}

void send_not_modified(Exchange& exchange, const StaticFile& file) {
  const std::array<Field, 2> fields{{{"Last-Modified", file.last_modified}, {"ETag", file.etag}}};
  exchange.start({.status = 304, .fields = fields});
  exchange.finish();
}

// Random, so that no uploaded file can hold it.
std::string make_boundary() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

void send_parts(Exchange& exchange, const StaticFile& file, std::span<const ByteRange> ranges) {
  const std::string boundary = make_boundary();
  const std::string closing = fmt::format("\r\n--{}--\r\n", boundary);
  std::vector<std::string> openings;
  std::uint64_t length = closing.size();
  for (const ByteRange& range : ranges) {
    openings.push_back(fmt::format("\r\n--{}\r\nContent-Type: {}\r\nContent-Range: {}\r\n\r\n",
                                   boundary, file.media_type, content_range(file, range)));
    length += openings.back().size() + range.length;
  }

  const std::string type = "multipart/byteranges; boundary=" + boundary;
  const auto fields = fields_of(file, type, {"Accept-Ranges", "bytes"});
  exchange.start({.status = 206, .fields = fields, .content_length = length});
  for (std::size_t part = 0; part < ranges.size(); ++part) {
    exchange.write(openings[part]);
    exchange.write(file.content, ranges[part].offset, ranges[part].length);
  }
  exchange.write(closing);
  exchange.finish();
}

void send_content(Exchange& exchange, const StaticFile& file, const Validators& validators) {
  const auto field = exchange.request().find("Range");
  const auto ranges = field && if_range_holds(exchange.request(), validators)
                          ? select_ranges(*field, file.size)
                          : std::nullopt;
  if (!ranges) {
    send(exchange, 200, file, {0, file.size}, {"Accept-Ranges", "bytes"});
  } else if (ranges->empty()) {
    const std::string whole = fmt::format("bytes */{}", file.size);
    answer_status(exchange, 416, {}, std::array{Field{"Content-Range", whole}});
  } else if (ranges->size() == 1) {
    const ByteRange range = ranges->front();
    send(exchange, 206, file, range, {"Content-Range", content_range(file, range)});
  } else {
    send_parts(exchange, file, *ranges);
  }
}

}  // namespace

void answer_file(Exchange& exchange, const StaticFile& file) {
  const RequestHead& request = exchange.request();
  if (request.method != "GET" && request.method != "HEAD") {
    answer_status(exchange, 405, {}, std::array{Field{"Allow", "GET, HEAD"}});
    return;
  }
  const Validators validators{file.etag, file.modified};
  switch (check_preconditions(request, validators)) {
    case Precondition::kFailed: answer_status(exchange, 412); break;
    case Precondition::kNotModified: send_not_modified(exchange, file); break;
    case Precondition::kPassed: send_content(exchange, file, validators); break;
  }
}

}  // namespace velocity
