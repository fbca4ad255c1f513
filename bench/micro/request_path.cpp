// What an instance computes for one PHP request, step by step.
#include <benchmark/benchmark.h>

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/codec/http1_parser.h"
#include "core/codec/http1_writer.h"
#include "core/codec/script_head.h"
#include "core/http/path.h"
#include "core/protocol/worker_messages.h"
#include "core/routing/decision.h"

namespace velocity {
namespace {

constexpr std::string_view kBareRequest = "GET / HTTP/1.1\r\nHost: 127.0.0.1:8080\r\n\r\n";

constexpr std::string_view kBrowserRequest =
    "GET /blog/2024/hello-world/?page=2 HTTP/1.1\r\n"
    "Host: www.example.test\r\n"
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0\r\n"
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8\r\n"
    "Accept-Language: en-GB,en;q=0.5\r\n"
    "Accept-Encoding: gzip, deflate, br\r\n"
    "Referer: https://www.example.test/blog/\r\n"
    "Connection: keep-alive\r\n"
    "Cookie: PHPSESSID=0123456789abcdef0123456789abcdef; theme=dark\r\n"
    "Upgrade-Insecure-Requests: 1\r\n"
    "Sec-Fetch-Dest: document\r\n"
    "Sec-Fetch-Mode: navigate\r\n\r\n";

constexpr std::string_view kChunkedRequest =
    "POST /api HTTP/1.1\r\nHost: example.test\r\nTransfer-Encoding: chunked\r\n\r\n"
    "10\r\n0123456789abcdef\r\n10\r\n0123456789abcdef\r\n0\r\n\r\n";

constexpr std::string_view kScriptHead =
    "200 OK\r\n"
    "Content-type: text/html; charset=UTF-8\r\n"
    "Cache-Control: no-cache, private\r\n"
    "Set-Cookie: PHPSESSID=0123456789abcdef0123456789abcdef; path=/; HttpOnly\r\n";

class TwoFiles final : public FileLookup {
 public:
  FileKind kind_of(std::string_view path) override {
    return path == "/index.php" || path == "/css/site.css" ? FileKind::kFile : FileKind::kMissing;
  }
};

void parse_request(benchmark::State& state, std::string_view wire) {
  Http1Parser parser;
  for ([[maybe_unused]] auto iteration : state) {
    std::string_view rest = wire;
    Http1Parser::Step step{};
    do {
      step = parser.feed(rest);
      rest.remove_prefix(step.consumed);
    } while (std::holds_alternative<Http1Parser::Head>(step.event) ||
             std::holds_alternative<Http1Parser::Body>(step.event));
    if (!std::holds_alternative<Http1Parser::End>(step.event)) {
      state.SkipWithError("the request was not accepted");
      break;
    }
    parser.reset();
  }
}
BENCHMARK_CAPTURE(parse_request, bare, kBareRequest);
BENCHMARK_CAPTURE(parse_request, browser, kBrowserRequest);
BENCHMARK_CAPTURE(parse_request, chunked, kChunkedRequest);

void route_target(benchmark::State& state, std::string_view target) {
  TwoFiles files;
  const SiteSettings site;
  Decider decider{site, files};
  std::string path;
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(normalise_path(target, path));
    benchmark::DoNotOptimize(decider.decide({path, target}));
  }
}
BENCHMARK_CAPTURE(route_target, index, "/");
BENCHMARK_CAPTURE(route_target, file, "/css/site.css?v=3");
BENCHMARK_CAPTURE(route_target, front_controller, "/blog/2024/hello%20world/?page=2");

void encode_request_packet(benchmark::State& state) {
  Http1Parser parser;
  parser.feed(kBrowserRequest);
  const RequestHead& head = parser.head();
  const ScriptRequest request{.method = head.method,
                              .target = head.target,
                              .protocol = protocol_name(head.version),
                              .host = head.host,
                              .remote_address = "192.0.2.10",
                              .server_address = "192.0.2.1",
                              .document_root = "/srv/site/public",
                              .script_name = "/index.php"};
  std::string packet;
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(encode_script_request(request, head.fields, packet));
  }
}
BENCHMARK(encode_request_packet);

void read_script_head(benchmark::State& state) {
  std::vector<Field> fields;
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(parse_script_head(kScriptHead, fields));
  }
}
BENCHMARK(read_script_head);

void write_response_head(benchmark::State& state) {
  const std::array<Field, 2> fields{
      {{"Content-Type", "text/html; charset=UTF-8"}, {"Cache-Control", "no-cache, private"}}};
  const ResponseHead head{.fields = fields, .content_length = 13000};
  std::string out;
  for ([[maybe_unused]] auto iteration : state) {
    out.clear();
    append_http1_head(out, head, {.keep_alive = true}, "Sun, 06 Nov 1994 08:49:37 GMT");
    benchmark::DoNotOptimize(out.data());
  }
}
BENCHMARK(write_response_head);

}  // namespace
}  // namespace velocity
