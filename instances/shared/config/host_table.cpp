#include "instances/shared/config/host_table.h"

namespace velocity {

HostTable::HostTable(std::span<const VirtualHost> hosts) {
  std::uint16_t last = 0;
  for (const VirtualHost& host : hosts) {
    const std::uint16_t site = host.site ? ++last : 0;
    for (const std::string& name : host.names) sites_.add(name, site);
  }
}

std::uint16_t HostTable::find(std::string_view authority) const {
  const std::uint16_t* site = sites_.find(authority);
  return site == nullptr ? 0 : *site;
}

}  // namespace velocity
