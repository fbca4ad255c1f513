#include "core/codec/http1_parser.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace velocity {
namespace {

using namespace std::string_literals;

std::string describe(const RequestHead& head) {
  std::string text = fmt::format("{} {} @{}", head.method, head.target, head.host);
  for (const auto& [name, value] : head.fields) {
    if (name.starts_with("X-")) text += fmt::format(" {}={}", name, value);
  }
  if (!head.keep_alive) text += " close";
  if (head.expects_continue) text += " continue";
  return text;
}

// Each whole request as "<head>[<body>]", and then the status of a refusal.
template <class NextSize>
std::string parse_in_pieces(std::string_view wire, NextSize next_size) {
  Http1Parser parser;
  std::string seen;
  std::string body;
  while (!wire.empty()) {
    const std::string piece{wire.substr(0, next_size())};  // Gone before the next one comes.
    wire.remove_prefix(piece.size());
    for (std::string_view rest = piece;;) {
      const auto [consumed, event] = parser.feed(rest);
      rest.remove_prefix(consumed);
      if (std::holds_alternative<Http1Parser::NeedMore>(event)) break;
      if (const auto* reject = std::get_if<Http1Parser::Reject>(&event)) {
        return seen + std::to_string(reject->status);
      }
      if (const auto* part = std::get_if<Http1Parser::Body>(&event)) body += part->bytes;
      if (std::holds_alternative<Http1Parser::End>(event)) {
        seen += describe(parser.head()) + "[" + std::exchange(body, {}) + "]";
        parser.reset();
      }
    }
  }
  return seen;
}

// Whole, and checked against byte by byte.
std::string parse(std::string_view wire) {
  std::string whole = parse_in_pieces(wire, [wire] { return wire.size(); });
  EXPECT_EQ(parse_in_pieces(wire, [] { return std::size_t{1}; }), whole) << wire.substr(0, 200);
  return whole;
}

std::string post(std::string_view fields, std::string_view body = "") {
  return fmt::format("POST / HTTP/1.1\r\nHost: h\r\n{}\r\n{}", fields, body);
}

std::string chunked(std::string_view body) { return post("Transfer-Encoding: chunked\r\n", body); }

std::string with_line(std::string_view line) { return fmt::format("{}\r\nHost: h\r\n\r\n", line); }

std::string with_host(std::string_view host) {
  return fmt::format("GET / HTTP/1.1\r\nHost: {}\r\n\r\n", host);
}

void expect_refused(int status, const std::vector<std::string>& wires) {
  for (const std::string& wire : wires) {
    EXPECT_EQ(parse(wire), std::to_string(status)) << wire.substr(0, 200);
  }
}

TEST(Http1Parser, ReadsFieldsWithoutTheirPadding) {
  EXPECT_EQ(parse(post("X-A: \t one two \t\r\nX-B:\r\nX-C:  \r\nX-D:caf\xc3\xa9\r\n")),
            "POST / @h X-A=one two X-B= X-C= X-D=caf\xc3\xa9[]");
}

TEST(Http1Parser, ReadsPipelinedRequestsAndTheirBodies) {
  EXPECT_EQ(parse(post("Content-Length: 3\r\n", "a\nc") + "\r\n" +
                  chunked("2;a=b;c=\"d e\"\r\n\r\n\r\nA\r\n0123456789\r\n0\r\nX-T: 1\r\n\r\n") +
                  post("Content-Length: 0\r\n") + with_line("GET /last HTTP/1.1")),
            "POST / @h[a\nc]POST / @h[\r\n0123456789]POST / @h[]GET /last @h[]");
}

TEST(Http1Parser, TakesAnyTokenAsAMethod) {
  for (const std::string method : {"PROPFIND", "VERSION-CONTROL", "BAN", "PRI", "PLAY", "get"}) {
    EXPECT_EQ(parse(method + " / HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\nx"),
              method + " / @h[x]");
  }
}

TEST(Http1Parser, ReducesEveryFormOfTarget) {
  EXPECT_EQ(parse(with_line("GET http://a:81/p?q HTTP/1.1")), "GET /p?q @a:81[]");
  EXPECT_EQ(parse(with_line("GET HTTPS://a HTTP/1.1")), "GET / @a[]");
  EXPECT_EQ(parse(with_line("GET http://[::1]?q=/ HTTP/1.1")), "GET /?q=/ @[::1][]");
  EXPECT_EQ(parse(with_line("OPTIONS * HTTP/1.1")), "OPTIONS * @h[]");
  EXPECT_EQ(parse(with_line("GET /\xc3\xa9?a[]={|}#top HTTP/1.1")), "GET /\xc3\xa9?a[]={|} @h[]");
}

TEST(Http1Parser, KeepsAliveByVersionAndConnection) {
  EXPECT_EQ(parse("GET / HTTP/1.0\r\n\r\n"), "GET / @ close[]");
  EXPECT_EQ(parse("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n"), "GET / @[]");
  EXPECT_EQ(parse(post("Connection: TE, Close\r\n")), "POST / @h close[]");
  EXPECT_EQ(parse(post("Proxy-Connection: close\r\n")), "POST / @h[]");
  EXPECT_EQ(parse(with_line("GET / HTTP/1.2")), "GET / @h[]");
}

TEST(Http1Parser, IgnoresUpgrade) {
  const std::string upgrade = "Connection: Upgrade\r\nUpgrade: h2c\r\n";
  EXPECT_EQ(parse(post(upgrade) + post(upgrade + "Content-Length: 1\r\n", "a") +
                  post(upgrade + "Transfer-Encoding: chunked\r\n", "1\r\nb\r\n0\r\n\r\n")),
            "POST / @h[]POST / @h[a]POST / @h[b]");
}

TEST(Http1Parser, KnowsOneExpectation) {
  EXPECT_EQ(parse(post("Expect: 100-Continue\r\n")), "POST / @h continue[]");
  EXPECT_EQ(parse("POST / HTTP/1.0\r\nExpect: 100-continue\r\n\r\n"), "POST / @ close[]");
  expect_refused(417, {post("Expect: miracles\r\n")});
}

TEST(Http1Parser, RefusesAmbiguousFraming) {
  expect_refused(400, {post("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"),
                       post("Transfer-Encoding: chunked\r\nContent-Length: 1\r\n"),
                       post("Transfer-Encoding:\r\nContent-Length: 1\r\n"),
                       post("Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n"),
                       post("Content-Length: 1\r\nContent-Length: 2\r\n"),
                       "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n"});
  for (const char* length : {"", "+1", "-1", "1, 1", "1 1", "0x1", "18446744073709551616"}) {
    expect_refused(400, {post("Content-Length: "s + length + "\r\n")});
  }
}

TEST(Http1Parser, RefusesMalformedFields) {
  expect_refused(400, {post("X-A: 1\r\n 2\r\n"), post("X-A:\r\n\t2\r\n"), post("X-A : 1\r\n"),
                       post("X A: 1\r\n"), post("Content-Length : 1\r\n"), post(": 1\r\n"),
                       post("X-A\r\n"), post("X-A: a\0b\r\n"s), post("X-\xc3\xa9: 1\r\n"),
                       post("Connection : close\r\n"), post("Transfer-Encoding : chunked\r\n")});
}

TEST(Http1Parser, RefusesABareCrOrLfAtEveryLineEnd) {
  const std::string wire = chunked("1;a=b\r\nx\r\n0\r\nX-T: 1\r\n\r\n");
  for (std::size_t at = wire.find('\r'); at != std::string::npos; at = wire.find('\r', at + 1)) {
    for (const char* ending : {"\n", "\rx", "\r\r\n"}) {
      expect_refused(400, {std::string{wire}.replace(at, 2, ending)});
    }
  }
}

TEST(Http1Parser, RefusesMalformedChunks) {
  expect_refused(400, {chunked("x\r\n"), chunked("\r\n"), chunked("-1\r\n"), chunked("0x1\r\n"),
                       chunked(" 1\r\n"), chunked("1\r\nab\r\n"), chunked("1 2\r\n"),
                       chunked("10000000000000000\r\n"), chunked("1;a=\"\n\"\r\n"),
                       chunked("1;a=\"\r\nb\"\r\n"), chunked("0\r\nX-T: 1\r\n 2\r\n\r\n"),
                       chunked("0\r\nGET / HTTP/1.1\r\n\r\n")});
}

TEST(Http1Parser, ChecksTheHost) {
  for (const std::string host : {"a_b.example.:8080", "[2001:db8::1]:80", "10.0.0.1", "a:"}) {
    EXPECT_EQ(parse(with_host(host)), "GET / @" + host + "[]");
  }
  for (const char* host :
       {"", "a b", "a/b", "a@b", "a..b", "a:b", ":80", "[::1", "[::1]x", "<a>"}) {
    expect_refused(400, {with_host(host)});
  }
  expect_refused(400,
                 {"GET / HTTP/1.1\r\n\r\n", "GET http://a/ HTTP/1.1\r\n\r\n", post("host: h\r\n"),
                  with_line("GET http://u@a/ HTTP/1.1"), with_line("GET http:// HTTP/1.1")});
}

TEST(Http1Parser, RefusesMalformedRequestLines) {
  for (const char* line : {"GET  / HTTP/1.1", "GET / HTTP/1.1 ", "GET /a b HTTP/1.1",
                           "GET /\t HTTP/1.1", "GET a HTTP/1.1", "GET * HTTP/1.1", "G(T / HTTP/1.1",
                           "GET / http/1.1", "GET / RTSP/1.0", "GET ftp://a/ HTTP/1.1"}) {
    expect_refused(400, {with_line(line)});
  }
}

TEST(Http1Parser, RefusesOtherProtocolsWithoutWaiting) {
  expect_refused(400, {"\x16\x03\x01", "GET /\r\n"});
  expect_refused(505, {"PRI * HTTP/2.0\r\n", "GET / HTTP/0.9\r\n"});
}

TEST(Http1Parser, RefusesWhatItDoesNotImplement) {
  expect_refused(
      501, {with_line("CONNECT a:443 HTTP/1.1"), post("Transfer-Encoding: gzip\r\n"),
            post("Transfer-Encoding: gzip, chunked\r\n"), post("Transfer-Encoding: xchunked\r\n")});
}

TEST(Http1Parser, BoundsTheHeadAndTheTrailers) {
  const std::string fill(kRequestHeadBytesMax - post("A: \r\n").size(), 'a');
  EXPECT_EQ(parse(post("A: " + fill + "\r\n")), "POST / @h[]");
  std::string many;
  for (std::size_t count = 0; count < kRequestFieldsMax; ++count) many += "A: 1\r\n";
  expect_refused(431,
                 {post("A: a" + fill + "\r\n"), post(many), chunked("0\r\nA: " + fill + fill)});
  expect_refused(414, {"GET /" + fill + fill});
}

TEST(Http1Parser, BoundsChunkExtensionsButNotSmallChunks) {
  std::string plain;
  std::string padded;
  for (std::size_t count = 0; count < kChunkFramingBytesMax; ++count) {
    plain += "1\r\nx\r\n";
    padded += "1;" + std::string(100, 'e') + "\r\nx\r\n";
  }
  EXPECT_EQ(parse(chunked(plain + "0\r\n\r\n")),
            "POST / @h[" + std::string(kChunkFramingBytesMax, 'x') + "]");
  expect_refused(400, {chunked(padded), chunked("1;" + std::string(kChunkFramingBytesMax, 'e'))});
}

TEST(Http1Parser, ReusesSmallBuffersAndDropsLargeOnes) {
  Http1Parser parser;
  parser.feed(post(""));
  const void* const text = parser.head().method.data();
  parser.reset();
  parser.feed(post(""));
  EXPECT_EQ(parser.head().method.data(), text);

  std::string many;
  for (int count = 0; count < 100; ++count) many += "A: 1\r\n";
  parser.reset();
  parser.feed(post(many));
  parser.reset();
  EXPECT_EQ(parser.head().fields.capacity(), 0U);
}

TEST(Http1Parser, WhereDamagedBytesSplitNeverMatters) {
  const std::string sound = post("X-A: 1\r\nContent-Length: 4\r\n", "body") +
                            chunked("3;a=\"b\"\r\nabc\r\n0\r\nX-T: 1\r\n\r\n") +
                            with_line("GET http://a?q HTTP/1.1");
  const std::string damage = "\r\n \t:;,\"0a/\0\xff"s;
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 random{seed};
    std::string wire = sound;
    for (auto edits = random() % 3; edits > 0; --edits) {
      const std::size_t at = random() % wire.size();
      const std::size_t removed = random() % 2;
      wire.replace(at, removed, 1, damage[random() % damage.size()]);
    }
    ASSERT_EQ(parse_in_pieces(wire, [&random] { return 1 + random() % 40; }), parse(wire))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace velocity
