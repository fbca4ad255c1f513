// A socket address of any family.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/result.h"

namespace velocity {

struct SocketAddress {
  // All of a name's addresses, of which there is at least one. It blocks, and its error is only the
  // resolver's own words.
  static Result<std::vector<SocketAddress>> look_up(const std::string& host, std::uint16_t port);
  // The first of them. `host` is an address, with or without brackets, or a name.
  static Result<SocketAddress> resolve(const std::string& host, std::uint16_t port);
  static Result<SocketAddress> of_path(const std::string& path);

  [[nodiscard]] sockaddr* data() { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] const sockaddr* data() const { return reinterpret_cast<const sockaddr*>(&storage); }

  // An IPv4 client of an IPv6 listener shows as IPv4, and a Unix socket as "unix:" and its path.
  [[nodiscard]] std::string host() const;
  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] std::string authority() const;  // "[::1]:8080"
  [[nodiscard]] bool is_unix() const { return storage.ss_family == AF_UNIX; }

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

}  // namespace velocity
