// Which site a request's Host names.
#pragma once

#include <span>

#include "core/routing/host_map.h"
#include "core/settings/settings.h"

namespace velocity {

class HostTable {
 public:
  HostTable() = default;
  explicit HostTable(std::span<const VirtualHost> hosts);

  // As Script::site.
  [[nodiscard]] std::uint16_t find(std::string_view authority) const;

 private:
  HostMap<std::uint16_t> sites_;
};

}  // namespace velocity
