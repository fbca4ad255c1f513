#include "instances/supervisor/edge/listen_addresses.h"

#include "core/base/text.h"

namespace velocity {
namespace {

bool is_ipv6(const std::string& host) { return host.find(':') != std::string::npos; }

bool covers(const ListenAddress& one, const ListenAddress& other) {
  const std::optional<AddressBytes> own = parse_address(one.host);
  return one.port == other.port && (own == parse_address(other.host) ||
                                    own == parse_address(is_ipv6(other.host) ? "::" : "0.0.0.0"));
}

// `https_port` takes the place of every plain one.
std::vector<ListenAddress> ip_addresses(const ListenSettings& settings,
                                        std::optional<std::uint16_t> https_port) {
  const bool is_listed = !settings.listen.empty();
  std::vector<ListenAddress> addresses;
  std::vector<ListenEntry> entries = settings.listen;
  if (!is_listed) entries.push_back({settings.host});
  for (const ListenEntry& entry : entries) {
    const ListenAddress next{
        .host = entry.address,
        .port = https_port.value_or(entry.port.value_or(settings.port)),
        .reuse_port = settings.reuse_port,
        .ipv6_only = is_listed && parse_address(entry.address) == AddressBytes{},
        .secure = https_port.has_value()};
    if (std::ranges::any_of(addresses, [&](const auto& known) { return covers(known, next); })) {
      continue;
    }
    std::erase_if(addresses, [&](const ListenAddress& known) { return covers(next, known); });
    addresses.push_back(next);
  }
  return addresses;
}

}  // namespace

std::vector<ListenAddress> plain_addresses(const ListenSettings& settings) {
  if (!settings.socket.empty()) return {{.path = settings.socket}};
  return ip_addresses(settings, std::nullopt);
}

std::vector<ListenAddress> secure_addresses(const ListenSettings& settings) {
  if (!settings.https_port) return {};
  return ip_addresses(settings, settings.https_port);
}

std::vector<ListenAddress> admin_addresses(const ListenSettings& settings) {
  const std::string_view text = settings.admin_listen;
  if (text.empty()) return {};
  const std::size_t colon = text.rfind(':');
  return {{.host = std::string{text.substr(0, colon)},
           .port = parse_number<std::uint16_t>(text.substr(colon + 1)).value_or(0)}};
}

}  // namespace velocity
