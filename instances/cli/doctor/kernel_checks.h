// What the kernel lets the server use. Each check tries it, with the server's own code.
#pragma once

#include "core/settings/server.h"
#include "core/system/privileges.h"
#include "instances/cli/doctor/finding.h"
#include "instances/supervisor/sizing/fit.h"

namespace velocity::doctor {

Finding check_io_uring(const ServerSettings& settings, const Identity& worker);
Finding check_kernel_tls(const ServerSettings& settings);
Finding check_bpf(const ServerSettings& settings);

Findings check_limits(const PoolNeeds& needs, const TransportSettings& settings,
                      const Identity& worker);

}  // namespace velocity::doctor
