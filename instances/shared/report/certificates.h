// The certificates that come by ACME as JSON, the same in `velocity status` and in /Q/api/overview.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "instances/shared/scoreboard/certificates.h"

namespace velocity {

// Those in trouble come first, so that they are among the `most`.
nlohmann::ordered_json describe_certificates(std::vector<CertificateFacts> certificates,
                                             std::size_t most = kDomainsMax);

}  // namespace velocity
