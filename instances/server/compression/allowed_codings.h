#pragma once

#include "core/compression/coding.h"
#include "instances/server/exchange/exchange.h"

namespace velocity {

// Those that both the client and the site's configured headers allow.
inline AcceptedCodings allowed_codings(Exchange& exchange) {
  return exchange.record().may_be_compressed ? AcceptedCodings{exchange.request()}
                                             : AcceptedCodings{};
}

}  // namespace velocity
