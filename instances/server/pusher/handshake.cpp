#include "instances/server/pusher/handshake.h"

#include <array>

#include "core/pusher/digests.h"
#include "instances/server/exchange/answers.h"
#include "instances/server/push/origins.h"

namespace velocity::pusher {
namespace {

// Only a browser is sure to name its origin, and only a browser has anybody to protect.
bool is_allowed_origin(Exchange& exchange, const PusherSettings& settings) {
  const auto origin = exchange.request().find("Origin");
  return !origin || push::lists_origin(settings.origins, *origin) ||
         push::is_own_origin(exchange, *origin);
}

std::optional<Closure> admit(const push::Request& request) {
  if (!is_allowed_origin(request.exchange, request.settings.pusher)) {
    return Closure{Code::kUnauthorized, "The page's origin is not in W.push.pusher.origins"};
  }
  if (!request.exchange.admit_subscriber(1)) {
    return Closure{Code::kOverCapacity, "The server has too many subscribers"};
  }
  return std::nullopt;
}

}  // namespace

void shake_hands(const push::Request& request, Sessions& sessions) {
  Exchange& exchange = request.exchange;
  if (!exchange.can_upgrade() || !asks_for_websocket(exchange.request())) {
    const std::array<Field, 2> wanted{
        {{"Sec-WebSocket-Version", kWebSocketVersion}, {"Upgrade", "websocket"}}};
    // HTTP/2 forbids the field Upgrade.
    const bool is_http2 = exchange.request().version == HttpVersion::k2;
    return answer_status(exchange, 426, "this path takes a WebSocket over HTTP/1.1",
                         std::span{wanted}.first(is_http2 ? 1 : 2));
  }
  const auto accept = accept_value(exchange.request());
  if (!accept) return answer_status(exchange, 400, "Sec-WebSocket-Key is not 16 bytes in base64");
  auto socket_id = make_socket_id();
  if (!socket_id) return answer_status(exchange, 503, "the server has no random numbers");

  // A script cannot see a status, so the protocol's refusals come as close codes.
  const auto version = parse_protocol_version(request.query);
  const std::optional<Closure> refusal = version ? admit(request) : version.error();
  const std::array<Field, 2> fields{{{"Upgrade", "websocket"}, {"Sec-WebSocket-Accept", *accept}}};
  exchange.start({.status = 101, .fields = fields});
  if (!refusal) {
    return sessions.open(request.settings.pusher, exchange, std::move(*socket_id), *version);
  }
  exchange.write(events::closing(*refusal, version.value_or(kProtocolVersion)));
  exchange.finish();
}

}  // namespace velocity::pusher
