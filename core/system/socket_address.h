// A socket address of any family.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>

#include "core/base/result.h"

namespace velocity {

struct SocketAddress {
  // `host` is an address, with or without brackets, or a name.
  static Result<SocketAddress> resolve(const std::string& host, std::uint16_t port);

  [[nodiscard]] sockaddr* data() { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] const sockaddr* data() const { return reinterpret_cast<const sockaddr*>(&storage); }

  // An IPv4 client of an IPv6 listener shows as IPv4, and any Unix socket as "unix:".
  [[nodiscard]] std::string host() const;
  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] std::string authority() const;  // "[::1]:8080"

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

}  // namespace velocity
