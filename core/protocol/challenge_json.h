// The one way to write a kind of challenge in JSON. The library's templates exist once in a
// program, so two sources with ways of their own would both get whichever the linker kept.
#pragma once

#include <nlohmann/json.hpp>

#include "core/protocol/acme_task.h"

namespace velocity {

NLOHMANN_JSON_SERIALIZE_ENUM(ChallengeKind, {{ChallengeKind::kHttp, "http-01"},
                                             {ChallengeKind::kTlsAlpn, "tls-alpn-01"}})

}  // namespace velocity
