// The hub at /.well-known/mercure, as the reference hub's 0.x releases have it from 0.14 on.
#pragma once

#include "instances/server/push/hub.h"

namespace velocity::mercure {

// Whether its keys in PEM can be used.
Result<> check_keys(const MercureSettings& settings);

// For the space of those settings. It fails if that check does.
Result<std::unique_ptr<push::Face>> make_face(push::Hub& hub, const MercureSettings& settings);

}  // namespace velocity::mercure
