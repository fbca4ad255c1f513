#include "instances/server/site/static_file.h"

#include <fmt/core.h>

#include <array>
#include <random>
#include <vector>

#include "core/codec/conditions.h"
#include "core/codec/ranges.h"
#include "core/compression/coded_head.h"
#include "core/compression/policy.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/site/coded_file.h"

namespace velocity {
namespace {

// What every answer about one file starts from.
struct Reply {
  Exchange& exchange;
  const StaticFile& file;
  std::span<const Field> extra_fields;

  // Valid until the next call.
  [[nodiscard]] ResponseHead head(int status, std::initializer_list<Field> own,
                                  std::optional<std::uint64_t> length) const {
    static std::vector<Field> fields;  // Kept only for its capacity.
    fields.assign(own);
    fields.insert(fields.end(), {{"Last-Modified", file.last_modified}, {"ETag", file.etag}});
    fields.insert(fields.end(), extra_fields.begin(), extra_fields.end());
    return {.status = status, .fields = fields, .content_length = length};
  }

  // For the plain bytes, or a 304.
  void start(ResponseHead plain) const {
    static CodedHead rewritten;  // Likewise.
    if (!file.is_compressible) return exchange.start(plain);
    exchange.start(plain.status == 304 ? rewritten.not_modified(plain, exchange.request())
                                       : rewritten.plain(plain));
  }
};

std::string content_range(const StaticFile& file, ByteRange range) {
  return fmt::format("bytes {}-{}/{}", range.offset, range.offset + range.length - 1, file.size);
}

void send(const Reply& reply, int status, ByteRange range, Field field) {
  const auto head =
      reply.head(status, {{"Content-Type", reply.file.media_type}, field}, range.length);
  // A script that names the file may have said no-transform.
  if (status == 200 && reply.file.is_compressible &&
      (reply.extra_fields.empty() || is_compressible(head))) {
    return send_in_best_coding(reply.exchange, reply.file, head);
  }
  reply.start(head);
  if (range.length > 0) reply.exchange.write(reply.file.content, range.offset, range.length);
  reply.exchange.finish();
}

// Random, so that no uploaded file can hold it.
std::string make_boundary() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

void send_parts(const Reply& reply, std::span<const ByteRange> ranges) {
  const auto& [exchange, file, extra_fields] = reply;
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
  reply.start(reply.head(206, {{"Content-Type", type}, {"Accept-Ranges", "bytes"}}, length));
  for (std::size_t part = 0; part < ranges.size(); ++part) {
    exchange.write(openings[part]);
    exchange.write(file.content, ranges[part].offset, ranges[part].length);
  }
  exchange.write(closing);
  exchange.finish();
}

void send_content(const Reply& reply, const Validators& validators) {
  const auto& [exchange, file, extra_fields] = reply;
  const auto field = exchange.request().find("Range");
  const auto ranges = field && if_range_holds(exchange.request(), validators)
                          ? select_ranges(*field, file.size)
                          : std::nullopt;
  if (!ranges) {
    send(reply, 200, {0, file.size}, {"Accept-Ranges", "bytes"});
  } else if (ranges->empty()) {
    const std::string whole = fmt::format("bytes */{}", file.size);
    answer_status(exchange, 416, {}, std::array{Field{"Content-Range", whole}});
  } else if (ranges->size() == 1) {
    const ByteRange range = ranges->front();
    send(reply, 206, range, {"Content-Range", content_range(file, range)});
  } else {
    send_parts(reply, *ranges);
  }
}

}  // namespace

void answer_file(Exchange& exchange, const StaticFile& file) {
  const RequestHead& request = exchange.request();
  if (request.method != "GET" && request.method != "HEAD") {
    answer_status(exchange, 405, {}, std::array{Field{"Allow", "GET, HEAD"}});
    return;
  }
  send_file(exchange, file, {});
}

void send_file(Exchange& exchange, const StaticFile& file, std::span<const Field> extra_fields) {
  const Reply reply{exchange, file, extra_fields};
  const Validators validators{file.etag, file.modified};
  switch (check_preconditions(exchange.request(), validators)) {
    case Precondition::kFailed: answer_status(exchange, 412); break;
    case Precondition::kNotModified:
      reply.start(reply.head(304, {}, std::nullopt));
      exchange.finish();
      break;
    case Precondition::kPassed: send_content(reply, validators); break;
  }
}

}  // namespace velocity
