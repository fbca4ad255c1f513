// The listening sockets of one address, one for each instance. They pass from release to release
// and never shrink, because closing a SO_REUSEPORT listener resets the connections in its queue.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "core/system/fd.h"
#include "core/system/socket_address.h"

namespace velocity {

struct ListenAddress {
  std::string host;
  std::uint16_t port = 0;  // 0 picks a free one.

  bool operator==(const ListenAddress&) const = default;
};

class ListenerGroup {
 public:
  // Unless `shared`, a port that another server has is an error.
  static Result<std::shared_ptr<ListenerGroup>> open(const ListenAddress& address, bool shared);

  // The kernel gives a new socket connections at once, so its instance must be ready.
  Result<> grow_to(unsigned instances);
  // With fewer instances than sockets, they adopt the spare ones.
  [[nodiscard]] std::vector<int> sockets_of(unsigned instance, unsigned instances) const;

  [[nodiscard]] const ListenAddress& address() const { return address_; }
  [[nodiscard]] std::string authority() const { return bound_.authority(); }

 private:
  Result<> add_socket(bool reuse_port);

  ListenAddress address_;
  SocketAddress bound_;
  std::vector<Fd> sockets_;
};

}  // namespace velocity
