// Which site of which application a request's Host names.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/routing/host_map.h"
#include "instances/shared/config/edge_config.h"

namespace velocity {

struct SiteAddress {
  std::uint16_t application = 0;
  std::uint16_t site = 0;
};

class HostTable {
 public:
  explicit HostTable(const EdgeConfig& config);

  // Nothing for an unknown host, unless the top level has a root.
  [[nodiscard]] std::optional<SiteAddress> find(std::string_view authority) const {
    const SiteAddress* found = has_hosts_ ? sites_.find(authority) : nullptr;
    return found != nullptr ? *found : for_unknown_hosts_;
  }

 private:
  HostMap<SiteAddress> sites_;
  bool has_hosts_ = false;
  std::optional<SiteAddress> for_unknown_hosts_;
};

}  // namespace velocity
