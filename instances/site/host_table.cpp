#include "instances/site/host_table.h"

#include <array>

#include "core/http/authority.h"

namespace velocity {
namespace {

constexpr std::size_t kHostNameBytesMax = 253;  // RFC 1035, section 2.3.4.

}  // namespace

HostTable::HostTable(std::span<const VirtualHost> hosts) {
  std::uint16_t last = 0;
  for (const VirtualHost& host : hosts) {
    const std::uint16_t site = host.site ? ++last : 0;
    for (const std::string& name : host.names) sites_.emplace(name, site);
  }
}

std::uint16_t HostTable::find(std::string_view authority) const {
  std::string_view sent = host_of(authority);
  if (sent.ends_with('.')) sent.remove_suffix(1);
  if (sent.size() > kHostNameBytesMax) return 0;
  std::array<char, kHostNameBytesMax> lower;
  const std::string_view name{lower.data(),
                              std::ranges::transform(sent, lower.data(), to_lower).out};

  auto found = sites_.find(name);
  for (std::size_t dot = 0;
       found == sites_.end() && (dot = name.find('.', dot + 1)) != std::string_view::npos;) {
    lower[dot - 1] = '*';
    found = sites_.find(name.substr(dot - 1));
  }
  return found == sites_.end() ? 0 : found->second;
}

}  // namespace velocity
