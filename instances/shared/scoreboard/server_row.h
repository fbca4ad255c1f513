// The state of the whole server, in shared memory that lasts as long as it does. Only the
// supervisor writes it, and any instance reads it.
#pragma once

#include "instances/shared/scoreboard/certificates.h"
#include "instances/shared/scoreboard/figure.h"

namespace velocity {

enum class ServerState : std::uint8_t { kStarting, kServing, kReloading, kStopping };
inline constexpr auto kServerStateNames =
    std::to_array<std::string_view>({"starting", "serving", "reloading", "stopping"});

struct ServerRow {
  Figure state;                   // A ServerState.
  Figure published_at_ns;         // On Clock. A supervisor that is well renews it each second.
  SharedText<4096> reload_error;  // Empty unless the last reload failed.
  CertificateBoard certificates;
};

}  // namespace velocity
