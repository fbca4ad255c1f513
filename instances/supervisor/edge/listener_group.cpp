#include "instances/supervisor/edge/listener_group.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>

namespace velocity {
namespace {

constexpr int kBacklog = 65535;  // The kernel lowers it to net.core.somaxconn.
constexpr int kListenerType = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

void set_option(const Fd& socket, int level, int name, int value) {
  ::setsockopt(socket.borrow(), level, name, &value, sizeof value);
}

}  // namespace

Result<std::shared_ptr<ListenerGroup>> ListenerGroup::open(const ListenAddress& address,
                                                           Serving serving) {
  const auto resolved = address.path.empty() ? SocketAddress::resolve(address.host, address.port)
                                             : SocketAddress::of_path(address.path);
  if (!resolved) return fail(resolved.error());

  const auto kept = std::ranges::find_if(
      serving, [&](const auto& old) { return old->is_at(address, *resolved); });
  std::shared_ptr<ListenerGroup> group = kept != serving.end() ? *kept : nullptr;
  if (!group) {
    group = std::make_shared<ListenerGroup>();
    group->address_ = address;
    group->bound_ = *resolved;
    const auto bound = resolved->is_unix() ? group->bind_path() : group->bind_port(serving);
    if (!bound) return fail(bound.error());
  }
  if (address.reuse_port) group->share_port();
  return group;
}

bool ListenerGroup::is_at(const ListenAddress& address, const SocketAddress& resolved) const {
  if (resolved.host() != bound_.host() || address.ipv6_only != address_.ipv6_only) return false;
  if (file_) return file_->is_in_place();
  return address.port == address_.port || address.port == bound_.port();
}

Error ListenerGroup::explain(const Error& cause) const {
  return {fmt::format("cannot listen on {}: {}", bound_.authority(), cause.message), cause.code};
}

void ListenerGroup::share_port() const {
  for (const Fd& socket : sockets_) set_option(socket, SOL_SOCKET, SO_REUSEPORT, 1);
}

// It listens at once, or another server would take it for stale.
Result<> ListenerGroup::bind_path() {
  const Fd& socket = sockets_.emplace_back(::socket(AF_UNIX, kListenerType, 0));
  auto file = SocketFile::bind(socket, address_.path);
  if (!file) return fail(explain(file.error()));
  file_ = std::move(*file);
  return listen_all();
}

Result<> ListenerGroup::bind_port(Serving serving) {
  // With SO_REUSEPORT, port 0 could pick one that another server has.
  auto bound = add_port_socket(address_.reuse_port && address_.port != 0);
  if (serving.empty()) return bound.and_then([this] { return listen_all(); });

  // An old one may overlap it, as 0.0.0.0 and 127.0.0.1 do. This one listens only from grow_to()
  // on, since it would take connections that are lost if the reload fails.
  if (bound || bound.error().code != EADDRINUSE) return bound;
  bool overlaps = false;
  for (const auto& old : serving) {
    if (old->port() != address_.port) continue;
    old->share_port();
    overlaps = true;
  }
  return overlaps ? add_port_socket(true) : bound;
}

Result<> ListenerGroup::add_port_socket(bool reuse_port) {
  Fd socket{::socket(bound_.storage.ss_family, kListenerType, 0)};
  if (!socket) return fail_errno("cannot listen on {}", bound_.authority());
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(socket, SOL_SOCKET, SO_REUSEPORT, reuse_port ? 1 : 0);
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);  // Accepted sockets inherit it.
  if (bound_.storage.ss_family == AF_INET6)
    set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, address_.ipv6_only ? 1 : 0);
  if (::bind(socket.borrow(), bound_.data(), bound_.size) != 0 ||
      ::getsockname(socket.borrow(), bound_.data(), &bound_.size) != 0) {
    return fail_errno("cannot listen on {}", bound_.authority());
  }
  sockets_.push_back(std::move(socket));
  return {};
}

// This changes nothing for a socket that listens already.
Result<> ListenerGroup::listen_all() {
  for (const Fd& socket : sockets_) {
    if (::listen(socket.borrow(), kBacklog) != 0) {
      return fail_errno("cannot listen on {}", bound_.authority());
    }
  }
  return {};
}

Result<> ListenerGroup::grant(const Identity& owner, mode_t mode) const {
  if (!file_) return {};
  return file_->grant(owner, mode).map_error([this](const Error& cause) { return explain(cause); });
}

// All are bound before any listens, so that a failure costs no connection.
Result<> ListenerGroup::grow_to(unsigned instances) {
  if (file_) return {};
  const std::size_t before = sockets_.size();
  Result<> grown;
  if (before < instances) share_port();
  while (grown && sockets_.size() < instances) grown = add_port_socket(true);
  if (grown) grown = listen_all();
  if (!grown) sockets_.resize(before);
  return grown;
}

std::vector<int> ListenerGroup::sockets_of(unsigned instance, unsigned instances) const {
  std::vector<int> sockets;
  for (std::size_t i = instance % sockets_.size(); i < sockets_.size(); i += instances) {
    sockets.push_back(sockets_[i].borrow());
  }
  return sockets;
}

std::string ListenerGroup::url() const {
  if (file_) return bound_.authority();
  return (secure() ? "https://" : "http://") + bound_.authority();
}

}  // namespace velocity
