// Opens sockets to upstreams, but none to the server itself: a request that came back in would seem
// to be from this machine, and could go round for ever.
#pragma once

#include <vector>

#include "core/system/fd.h"
#include "core/system/socket_address.h"

namespace velocity {

class Dialer {
 public:
  void note_listener(int listener);

  // The socket does not block, and may still be connecting. An error has only the cause.
  [[nodiscard]] Result<Fd> dial(const SocketAddress& address) const;

 private:
  [[nodiscard]] bool is_own(const SocketAddress& address) const;

  struct Listener {
    std::string host;
    std::uint16_t port;
  };

  std::vector<Listener> listeners_;
};

}  // namespace velocity
