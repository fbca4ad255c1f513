// What the supervisor works out for a set of instances. It never changes while they run.
#pragma once

#include "core/settings/settings.h"
#include "core/system/privileges.h"
#include "instances/site/site_config.h"

namespace velocity {

struct InstanceConfig {
  Settings settings;
  Identity identity;
  SiteConfig site;
  std::uint64_t body_bytes_max = 0;  // Known once PHP has started.
};

}  // namespace velocity
