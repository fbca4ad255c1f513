// What the supervisor works out for a set of instances. It never changes while they run.
#pragma once

#include <sched.h>

#include "core/settings/settings.h"
#include "core/system/privileges.h"
#include "instances/shared/config/host_table.h"
#include "instances/shared/config/site_config.h"

namespace velocity {

// Where one instance and its workers may run. Empty sets leave that to the kernel.
struct Placement {
  cpu_set_t instance{};
  cpu_set_t workers{};
};

struct InstanceConfig {
  Settings settings;
  Identity identity;
  SiteConfig site;  // The server's own.
  std::vector<SiteConfig> host_sites;
  HostTable hosts;
  std::uint64_t body_bytes_max = 0;   // Known once PHP has started.
  std::vector<Placement> placements;  // One for each instance, or none.

  [[nodiscard]] const SiteConfig& site_for(std::string_view authority) const {
    const std::uint16_t index = hosts.find(authority);
    return index == 0 ? site : host_sites[index - 1];
  }
};

}  // namespace velocity
