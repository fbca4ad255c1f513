#include "instances/transport/upload.h"

#include "core/base/log.h"
#include "instances/exchange/exchange.h"
#include "instances/transport/http_server.h"

namespace velocity {
namespace {

constexpr Refusal kBodyTooLarge{413, "the body exceeds Q.webserver.maxBodySize"};

std::optional<Refusal> refuse_unless(const Result<>& stored, Exchange& exchange, Time now) {
  if (stored) return std::nullopt;
  static log::Throttle throttle;
  if (throttle.allows(now)) {
    log::error("an upload was refused: {}{}", stored.error().message, request_tag(exchange.id()));
  }
  return Refusal{503, "there is no room for the request body"};
}

}  // namespace

std::optional<Refusal> Upload::begin(HttpServer& server, const RequestHead& head) {
  if (head.content_length > server.body_bytes_max()) return kBodyTooLarge;
  if (head.has_body()) buffer_ = std::make_unique<BodyBuffer>(server.spool(), head.content_length);
  return std::nullopt;
}

std::optional<Refusal> Upload::append(const HttpServer& server, Exchange& exchange,
                                      std::string_view bytes) {
  if (!buffer_) return std::nullopt;
  if (buffer_->size() + bytes.size() > server.body_bytes_max()) return kBodyTooLarge;
  return refuse_unless(buffer_->append(bytes), exchange, server.now());
}

std::optional<Refusal> Upload::finish(const HttpServer& server, Exchange& exchange) {
  return buffer_ ? refuse_unless(buffer_->finish(), exchange, server.now()) : std::nullopt;
}

}  // namespace velocity
