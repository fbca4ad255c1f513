// The listening sockets of one address: one for each instance, or one Unix socket for all. They
// pass from edge to edge and never shrink, because closing a SO_REUSEPORT listener resets
// the connections in its queue.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/system/socket_address.h"
#include "instances/supervisor/edge/listen_addresses.h"
#include "instances/supervisor/files/socket_file.h"

namespace velocity {

class ListenerGroup {
 public:
  using Serving = std::span<const std::shared_ptr<ListenerGroup>>;

  // `serving` are the groups in use. One of them is the result when the address is still its own.
  static Result<std::shared_ptr<ListenerGroup>> open(const ListenAddress& address, Serving serving);

  // False for a Unix socket whose file has been removed or replaced.
  [[nodiscard]] bool is_reachable() const { return !file_ || file_->is_in_place(); }

  // Says who may connect to a Unix socket.
  [[nodiscard]] Result<> grant(const Identity& owner, mode_t mode) const;
  // The kernel gives a new socket connections at once, so its instance must be ready.
  Result<> grow_to(unsigned instances);
  // Only to take back a grow_to() that has just been made.
  void shrink_to(std::size_t size) { sockets_.resize(size); }
  // With fewer instances than sockets they adopt the spare ones, and with more they share.
  [[nodiscard]] std::vector<int> sockets_of(unsigned instance, unsigned instances) const;

  [[nodiscard]] std::size_t size() const { return sockets_.size(); }
  [[nodiscard]] bool secure() const { return address_.secure; }
  [[nodiscard]] std::uint16_t port() const { return bound_.port(); }  // 0 for a Unix socket.
  [[nodiscard]] std::string url() const;

 private:
  [[nodiscard]] bool is_at(const ListenAddress& address, const SocketAddress& resolved) const;
  [[nodiscard]] Error explain(const Error& cause) const;
  void share_port() const;
  Result<> bind_path();
  Result<> bind_port(Serving serving);
  Result<> add_port_socket(bool reuse_port);
  Result<> listen_all();

  ListenAddress address_;
  SocketAddress bound_;
  std::vector<Fd> sockets_;
  std::unique_ptr<SocketFile> file_;
};

}  // namespace velocity
