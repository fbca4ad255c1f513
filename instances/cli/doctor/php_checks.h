// Starts PHP with the server's settings, but without the application, and asks a worker.
#pragma once

#include "core/protocol/zygote_config.h"
#include "instances/cli/doctor/finding.h"
#include "instances/supervisor/process/program.h"

namespace velocity::doctor {

struct PhpFindings {
  Findings findings;
  std::uint64_t zygote_bytes = 0;
};

PhpFindings check_php(const Program& program, ZygoteConfig config);

}  // namespace velocity::doctor
