// What the kernel lets the server use. Each check tries it, with the server's own code.
#pragma once

#include "core/settings/settings.h"
#include "core/system/privileges.h"
#include "instances/cli/doctor/finding.h"

namespace velocity::doctor {

Finding check_io_uring(const Settings& settings, const Identity& worker);
Finding check_kernel_tls(const Settings& settings);
Finding check_bpf(const Settings& settings);
// `settings` has its number of instances settled.
Findings check_limits(Settings settings, const Identity& worker, std::uint64_t zygote_bytes);

}  // namespace velocity::doctor
