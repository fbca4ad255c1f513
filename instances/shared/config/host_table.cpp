#include "instances/shared/config/host_table.h"

namespace velocity {

HostTable::HostTable(const EdgeConfig& config) {
  if (config.serves_unknown_hosts) for_unknown_hosts_.emplace();
  for (std::uint16_t index = 0; const EdgeApplication& application : config.applications) {
    for (const Host& host : application.hosts) {
      has_hosts_ = true;
      for (const std::string& name : host.names) sites_.add(name, {index, host.site});
    }
    ++index;
  }
}

}  // namespace velocity
