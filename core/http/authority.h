// The parts of "example.com:8080" and "[::1]:8080".
#pragma once

#include <cstdint>

#include "core/base/text.h"

namespace velocity {

// An IPv6 address keeps its brackets.
constexpr std::string_view host_of(std::string_view authority) {
  return authority.substr(
      0, authority.find(':', authority.starts_with('[') ? authority.find(']') : 0));
}

inline std::optional<std::uint16_t> port_of(std::string_view authority) {
  authority.remove_prefix(host_of(authority).size());
  return authority.empty() ? std::nullopt : parse_number<std::uint16_t>(authority.substr(1));
}

}  // namespace velocity
