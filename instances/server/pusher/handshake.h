// Answers a request for /app/KEY.
#pragma once

#include "instances/server/push/face.h"
#include "instances/server/pusher/session.h"

namespace velocity::pusher {

// Opens a session, or tells the client why not.
void shake_hands(const push::Request& request, Sessions& sessions);

}  // namespace velocity::pusher
