// The kernel's own list of TCP sockets, through sock_diag. Reading it needs no privilege.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "core/base/units.h"
#include "core/system/socket_address.h"

namespace velocity {

struct TcpEndpoint {
  static TcpEndpoint of(const SocketAddress& address);

  std::array<std::uint32_t, 4> address{};  // IPv4 as ::ffff:a.b.c.d, and zeros for any.
  std::uint16_t port = 0;

  bool operator==(const TcpEndpoint&) const = default;
  [[nodiscard]] std::string text() const;
};

struct ListedSocket {
  std::uint64_t cookie = 0;
  std::uint64_t inode = 0;  // 0 until it is accepted.
  std::uint16_t port = 0;
  TcpEndpoint peer;
  Duration silence{};  // Since the peer's last packet, which is usually its FIN.
};

// Those that came in through one of `listeners`.
Result<std::vector<ListedSocket>> list_close_wait(std::span<const TcpEndpoint> listeners);

}  // namespace velocity
