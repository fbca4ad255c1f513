// What goes into a response: its head, a script's head, dates, ranges and media types.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "core/codec/http1_writer.h"
#include "core/codec/ranges.h"
#include "core/codec/script_head.h"
#include "core/http/date.h"
#include "core/http/media_types.h"

namespace velocity {
namespace {

using namespace std::string_view_literals;
using Ranges = std::vector<ByteRange>;

std::string written(const ResponseHead& head, Http1Framing framing) {
  std::string out;
  append_http1_head(out, head, framing, "now");
  return out;
}

TEST(Http1Writer, AddsFramingAndConnectionFields) {
  const std::array fields{Field{"A", "1"}};
  const std::string own = "Server: velocity\r\nDate: now\r\n";
  EXPECT_EQ(written({.fields = fields, .content_length = 12}, {.keep_alive = true}),
            "HTTP/1.1 200 OK\r\n" + own + "A: 1\r\nContent-Length: 12\r\n\r\n");
  EXPECT_EQ(written({.status = 404, .reason = "Gone Fishing"}, {.chunked = true}),
            "HTTP/1.1 404 Gone Fishing\r\n" + own +
                "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n");
  EXPECT_EQ(written({.status = 204, .content_length = 0},
                    {.keep_alive = true, .client_version = HttpVersion::k10}),
            "HTTP/1.1 204 No Content\r\n" + own + "Connection: keep-alive\r\n\r\n");
}

TEST(Http1Writer, WritesInterimHeadsAndChunkSizes) {
  std::string out;
  append_http1_interim_head(out, {.status = 100});
  append_chunk_size(out, 0xabc);
  EXPECT_EQ(out, "HTTP/1.1 100 Continue\r\n\r\nabc\r\n");
}

TEST(ScriptHead, KeepsOnlyWhatIsTheScriptsToSay) {
  std::vector<Field> fields{{"Stale", "1"}};
  const auto head = parse_script_head(
      "299 Quite Fine\r\nSet-Cookie: a=1\r\nconnection: close\r\nTransfer-Encoding: chunked\r\n"
      "Date: then\r\nServer: other\r\nX-Accel-Redirect: /secret\r\nContent-Length: 7\r\n"
      "Set-Cookie:b=2 \r\nBare\r\n",
      fields);
  ASSERT_TRUE(head);
  EXPECT_EQ(head->status, 299);
  EXPECT_EQ(head->reason, "Quite Fine");
  EXPECT_EQ(head->content_length, 7U);
  EXPECT_EQ(head->fields.data(), fields.data());
  EXPECT_EQ(fields,
            (std::vector<Field>{{"Set-Cookie", "a=1"}, {"Set-Cookie", "b=2"}, {"Bare", ""}}));
}

TEST(ScriptHead, TakesTheLastLengthAndIgnoresOneThatIsNoNumber) {
  std::vector<Field> fields;
  const auto length = [&fields](const std::string& lines) {
    return parse_script_head("200\r\n" + lines, fields).value().content_length;
  };
  EXPECT_EQ(length("Content-Length: 1\r\nContent-Length: 2\r\n"), 2U);
  EXPECT_EQ(length("Content-Length: -1\r\n"), std::nullopt);
  EXPECT_EQ(length("Content-Length: 1\r\nContent-Length: many\r\n"), std::nullopt);
  EXPECT_TRUE(fields.empty());
}

TEST(ScriptHead, RefusesWhatCouldSplitAResponse) {
  std::vector<Field> fields;
  for (const std::string_view text :
       {""sv, "200 OK"sv, "99 \r\n"sv, "1000 \r\n"sv, "-20 \r\n"sv, "101 \r\n"sv,
        "200 O\nK: 1\r\n"sv, "200 \r\nA: 1\nB: 2\r\n"sv, "200 \r\nA: 1\rB: 2\r\n"sv,
        "200 \r\n\r\nbody\r\n"sv, "200 \r\nA: \0\r\n"sv, "200 \r\nA: 1\r\n folded\r\n"sv,
        "200 \r\nContent-Length : 1\r\n"sv, "200 \r\nA: 1"sv}) {
    EXPECT_FALSE(parse_script_head(text, fields)) << text;
  }
}

TEST(HttpDate, WritesOneFormAndReadsThree) {
  EXPECT_EQ(format_http_date(1000000000), "Sun, 09 Sep 2001 01:46:40 GMT");
  for (const char* text : {"Sun, 09 Sep 2001 01:46:40 GMT", "Sunday, 09-Sep-01 01:46:40 GMT",
                           "Sun Sep  9 01:46:40 2001"}) {
    EXPECT_EQ(parse_http_date(text), 1000000000) << text;
  }
  for (const char* text : {"", "yesterday", "Sun, 09 Sep 2001 25:46:40 GMT",
                           "Sun, 09 Sep 2001 01:46:40 GMT, Sun, 09 Sep 2001 01:46:40 GMT"}) {
    EXPECT_EQ(parse_http_date(text), std::nullopt) << text;
  }
}

TEST(MediaTypes, GoByTheLastExtensionInAnyCase) {
  const MediaTypes types{"# text/none css\r\n\r\ntext/css\t\tcss \r\nimage/jpeg jpeg jpg\nx/y css"};
  EXPECT_EQ(types.of("/a.min.css"), "text/css");
  EXPECT_EQ(types.of("/PHOTO.JPG"), "image/jpeg");
  for (const char* path : {"/css", "/a.css/b", "/a.", "/a.unknown"}) {
    EXPECT_EQ(types.of(path), "application/octet-stream") << path;
  }
}

TEST(Ranges, AreCutToTheFile) {
  EXPECT_EQ(select_ranges("bytes=0-0, -3,,5-6", 10), (Ranges{{0, 1}, {7, 3}, {5, 2}}));
  EXPECT_EQ(select_ranges("Bytes=4-,20-", 10), (Ranges{{4, 6}}));
  EXPECT_EQ(select_ranges("bytes=4-99999999999999999999999", 10), (Ranges{{4, 6}}));
  EXPECT_EQ(select_ranges("bytes=-11", 10), (Ranges{{0, 10}}));
}

TEST(Ranges, NoneForAFieldThatIsMalformedOrBeyondTheFile) {
  for (const char* set : {"", "10-", "-0", "5-4", "-", "5", "a-b", "1-2-3", "0-1,x", "+1-2"}) {
    EXPECT_EQ(select_ranges(std::string{"bytes="} + set, 10), Ranges{}) << set;
  }
}

TEST(Ranges, GiveWayToTheWholeFile) {
  EXPECT_EQ(select_ranges("lines=1-2", 10), std::nullopt);
  EXPECT_EQ(select_ranges("bytes=0-", 0), std::nullopt);
  EXPECT_EQ(select_ranges("bytes=0-,0-", 10), std::nullopt);
  std::string many = "bytes=";
  for (std::size_t part = 0; part <= kRangesMax; ++part) many += fmt::format("{0}-{0},", part);
  EXPECT_EQ(select_ranges(many, 1000), std::nullopt);
}

TEST(Ranges, NeverLeaveTheFileOrAddUpToMore) {
  constexpr std::array kPositions{"", "0", "1", "7", "19", "20", "18446744073709551615"};
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 random{seed};
    const auto position = [&] { return kPositions.at(random() % kPositions.size()); };
    std::string field = "bytes=";
    for (auto parts = 1 + random() % 3; parts > 0; --parts) {
      field.append(position()).append("-").append(position()).append(",");
    }
    const std::uint64_t size = random() % 22;
    std::uint64_t total = 0;
    for (const auto [offset, length] : select_ranges(field, size).value_or(Ranges{})) {
      ASSERT_TRUE(length > 0 && offset < size && length <= size - offset) << "seed " << seed;
      total += length;
    }
    ASSERT_LE(total, size) << "seed " << seed;
  }
}

}  // namespace
}  // namespace velocity
