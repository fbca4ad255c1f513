// The metrics of the certificates that come by ACME.
#pragma once

#include "instances/server/report/exposition.h"
#include "instances/shared/scoreboard/certificates.h"

namespace velocity {

void expose_certificates(Exposition& out, const CertificateBoard& board);

}  // namespace velocity
