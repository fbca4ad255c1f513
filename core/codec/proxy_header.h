// The header with which a proxy begins a connection, in version 1 or 2 of HAProxy's PROXY protocol.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/result.h"
#include "core/base/units.h"

namespace velocity {

inline constexpr std::size_t kProxyHeaderBytesMax = 16 * kKiB;

struct ProxyHeader {
  struct End {
    std::string address;  // In its usual spelling.
    std::uint16_t port = 0;

    bool operator==(const End&) const = default;
  };

  std::size_t size = 0;
  // The addresses are empty for the proxy's own connection, or a client that has no IP address.
  End client;
  End server;
  bool secure = false;  // The client spoke TLS to the proxy.

  bool operator==(const ProxyHeader&) const = default;
};

// `bytes` is all that the connection has brought so far. Nothing means that more must come.
Result<std::optional<ProxyHeader>> parse_proxy_header(std::string_view bytes);

}  // namespace velocity
