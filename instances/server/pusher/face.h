// The hub's face for Pusher's protocol: the WebSocket at /app/KEY and the HTTP API below /apps/ID/.
#pragma once

#include <cstdint>
#include <memory>

#include "instances/server/push/hub.h"

namespace velocity::pusher {

std::unique_ptr<push::Face> make_face(push::Hub& hub, std::uint64_t space);

}  // namespace velocity::pusher
