#include "instances/supervisor/listener_group.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

namespace velocity {
namespace {

constexpr int kBacklog = 65535;  // The kernel lowers it to net.core.somaxconn.

void set_option(const Fd& socket, int level, int name, int value) {
  ::setsockopt(socket.borrow(), level, name, &value, sizeof value);
}

}  // namespace

Result<std::shared_ptr<ListenerGroup>> ListenerGroup::open(const ListenAddress& address,
                                                           bool shared) {
  auto resolved = SocketAddress::resolve(address.host, address.port);
  if (!resolved) return fail(resolved.error());
  auto group = std::make_shared<ListenerGroup>();
  group->address_ = address;
  group->bound_ = *resolved;
  // With SO_REUSEPORT, port 0 could pick one that another server has.
  if (auto added = group->add_socket(shared && address.port != 0); !added) {
    return fail(added.error());
  }
  if (shared) set_option(group->sockets_.front(), SOL_SOCKET, SO_REUSEPORT, 1);
  return group;
}

Result<> ListenerGroup::add_socket(bool reuse_port) {
  Fd socket{::socket(bound_.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket) return fail_errno("cannot listen on {}", authority());
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(socket, SOL_SOCKET, SO_REUSEPORT, reuse_port ? 1 : 0);
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);  // Accepted sockets inherit it.
  if (bound_.storage.ss_family == AF_INET6) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (::bind(socket.borrow(), bound_.data(), bound_.size) != 0 ||
      ::listen(socket.borrow(), kBacklog) != 0 ||
      ::getsockname(socket.borrow(), bound_.data(), &bound_.size) != 0) {
    return fail_errno("cannot listen on {}", authority());
  }
  sockets_.push_back(std::move(socket));
  return {};
}

Result<> ListenerGroup::grow_to(unsigned instances) {
  const std::size_t before = sockets_.size();
  while (sockets_.size() < instances) {
    set_option(sockets_.front(), SOL_SOCKET, SO_REUSEPORT, 1);
    if (auto added = add_socket(true); !added) {
      sockets_.resize(before);
      return added;
    }
  }
  return {};
}

std::vector<int> ListenerGroup::sockets_of(unsigned instance, unsigned instances) const {
  std::vector<int> sockets;
  for (std::size_t i = instance; i < sockets_.size(); i += instances) {
    sockets.push_back(sockets_[i].borrow());
  }
  return sockets;
}

}  // namespace velocity
