// The zygote's warm-up, from its scripts to the snapshot. After a failure the process must end.
#pragma once

#include <span>

#include "core/base/units.h"
#include "core/protocol/channel.h"
#include "core/protocol/zygote_config.h"
#include "php/warmup/state/resource_audit.h"

namespace velocity {

class Warmup {
 public:
  // Once PHP has started. Runs the scripts, and loads what has been learned.
  static Result<Warmup> run(const ZygoteConfig& config, Channel& supervisor);

  // As the worker user. Makes what they left the state in which every request begins.
  Result<control::WarmState> settle(const ZygoteConfig& config) const;

  // Empty without a warm-up.
  static std::span<const WarmFile> open_files();

 private:
  Warmup(ResourceAudit resources, Duration took, std::string report)
      : resources_{std::move(resources)}, took_{took}, report_{std::move(report)} {}

  ResourceAudit resources_;
  Duration took_;
  std::string report_;
};

}  // namespace velocity
