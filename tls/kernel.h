// The kernel's side of TLS: once it has a connection's keys, plain sends and sendfile encrypt.
#pragma once

#include "core/base/result.h"
#include "tls/traffic_keys.h"

namespace velocity::tls {

struct Alert {
  unsigned char level;
  unsigned char description;

  bool operator==(const Alert&) const = default;
};
inline constexpr Alert kCloseNotify{1, 0};

// Whether this kernel can encrypt, and why not. It tries, on a loopback connection of its own.
Result<> probe_kernel();

// After a failure, that direction of the socket works as it did before.
Result<> give_to_kernel(int socket, Direction direction, const TrafficKeys& keys);

// For a socket that has the key for sending. The code is EAGAIN when it is full.
Result<> send_kernel_alert(int socket, Alert alert);

// Takes the record that is no data, at which a receive has stopped with EIO.
[[nodiscard]] bool take_kernel_close_notify(int socket);

}  // namespace velocity::tls
