#include "instances/server/transport/upload.h"

#include "core/base/log.h"
#include "instances/server/transport/http_server.h"

namespace velocity {
namespace {

// Reading this much costs less than the new connection that an early refusal forces on HTTP/1.
constexpr std::uint64_t kUnscreenedBytesMax = 64 * kKiB;
constexpr Refusal kBodyTooLarge{413, "the body exceeds Q.webserver.maxBodySize"};
constexpr Refusal kRequestTooSlow{408,
                                  "the request did not arrive within Q.webserver.timeout.read"};

std::optional<Refusal> refuse_unless(const Result<>& stored, Exchange& exchange,
                                     const HttpServer& server) {
  if (stored) return std::nullopt;
  const log::ApplicationScope scope{server.label_of(exchange)};
  static log::ApplicationThrottles throttle;
  if (throttle.allows(server.now())) {
    log::error("an upload was refused: {}{}", stored.error().message, request_tag(exchange.id()));
  }
  return Refusal{503, "there is no room for the request body"};
}

}  // namespace

Screening Upload::screen(const HttpServer& server, Exchange& exchange, Retry retry) {
  const RequestHead& head = exchange.request();
  const bool is_small = !head.chunked && head.content_length <= kUnscreenedBytesMax;
  if (!head.has_body() || (is_small && !head.expects_continue)) return Screening::kPassed;
  retry_ = std::make_shared<Retry>(std::move(retry));
  return server.screen(exchange, retry_);
}

std::optional<Refusal> Upload::begin(HttpServer& server, Exchange& exchange, Receiver& receiver) {
  const RequestHead& head = exchange.request();
  if (head.content_length > server.body_bytes_max()) return kBodyTooLarge;
  if (!head.has_body()) return std::nullopt;
  buffer_ = std::make_unique<BodyBuffer>(server.spool(), head.content_length);
  report_to(server, exchange, receiver);
  return std::nullopt;
}

void Upload::report_to(HttpServer& server, Exchange& exchange, Receiver& receiver) {
  buffer_->set_on_written([&](const Result<>& written) {
    receiver.on_body_written(refuse_unless(written, exchange, server));
  });
}

bool Upload::bypass(const HttpServer& server, const RequestHead& head) {
  if (head.content_length > server.body_bytes_max()) return false;
  if (buffer_ && buffer_->size() > 0) return false;
  buffer_.reset();
  bypassed_bytes_ = 0;
  return true;
}

std::optional<Refusal> Upload::append(const HttpServer& server, Exchange& exchange,
                                      std::string_view bytes) {
  if (!buffer_) {
    bypassed_bytes_ += bytes.size();
    return bypassed_bytes_ > server.body_bytes_max() ? std::optional{kBodyTooLarge} : std::nullopt;
  }
  if (buffer_->size() + bytes.size() > server.body_bytes_max()) return kBodyTooLarge;
  return refuse_unless(buffer_->append(bytes), exchange, server);
}

std::optional<Refusal> Upload::finish(const HttpServer& server, Exchange& exchange) {
  retry_.reset();
  if (!buffer_) return std::nullopt;
  const Result<> finished = buffer_->finish();
  // Once a client has reset its connection, the kernel no longer names it.
  if (is_writing()) exchange.endpoints();
  return refuse_unless(finished, exchange, server);
}

Refusal Upload::time_out(HttpServer& server, Exchange& exchange) const {
  if (!is_writing()) return kRequestTooSlow;
  const Result<> stalled =
      fail("a write to {} outlasted Q.webserver.timeout.read", server.spool().directory());
  return refuse_unless(stalled, exchange, server).value_or(kRequestTooSlow);
}

}  // namespace velocity
