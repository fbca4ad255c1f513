// The hub at /.well-known/mercure, as the reference hub's 0.x releases have it from 0.14 on.
#pragma once

#include "instances/server/push/hub.h"

namespace velocity::mercure {

// For the space of those settings. It fails if a key in PEM cannot be used.
Result<std::unique_ptr<push::Face>> make_face(push::Hub& hub, const MercureSettings& settings);

}  // namespace velocity::mercure
