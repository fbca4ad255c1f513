// Which site a request's Host names.
#pragma once

#include <span>
#include <string>
#include <unordered_map>

#include "core/settings/settings.h"

namespace velocity {

class HostTable {
 public:
  HostTable() = default;
  explicit HostTable(std::span<const VirtualHost> hosts);

  // As Script::site. Like a certificate, it is found by the name itself, else the longest wildcard.
  [[nodiscard]] std::uint16_t find(std::string_view authority) const;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, std::uint16_t, Hash, std::equal_to<>> sites_;
};

}  // namespace velocity
