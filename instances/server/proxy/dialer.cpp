#include "instances/server/proxy/dialer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <algorithm>

namespace velocity {
namespace {

constexpr std::string_view kAnyIpv4 = "0.0.0.0";
constexpr std::string_view kAnyIpv6 = "::";

tl::unexpected<Error> refuse_own_address() { return fail("that is this server's own address"); }

tl::unexpected<Error> errno_alone() { return fail(Error{std::strerror(errno), errno}); }

// The supervisor has made all of the server's sockets.
bool is_of_supervisor(const Fd& socket) {
  ucred peer{};
  socklen_t bytes = sizeof peer;
  return ::getsockopt(socket.borrow(), SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
         peer.pid == ::getppid();
}

}  // namespace

void Dialer::note_listener(int listener) {
  SocketAddress own;
  if (::getsockname(listener, own.data(), &own.size) != 0 || own.is_unix()) return;
  listeners_.push_back({own.host(), own.port()});

  int is_ipv6_only = 1;
  socklen_t bytes = sizeof is_ipv6_only;
  if (own.host() == kAnyIpv6)
    ::getsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &is_ipv6_only, &bytes);
  if (is_ipv6_only == 0) listeners_.push_back({std::string{kAnyIpv4}, own.port()});
}

bool Dialer::is_own(const SocketAddress& address) const {
  if (std::ranges::count(listeners_, address.port(), &Listener::port) == 0) return false;

  // Connecting a datagram socket sends nothing, and shows where the kernel would go, and from
  // where.
  const Fd probe{::socket(address.storage.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  SocketAddress from;
  SocketAddress to;
  if (::connect(probe.borrow(), address.data(), address.size) != 0 ||
      ::getsockname(probe.borrow(), from.data(), &from.size) != 0 ||
      ::getpeername(probe.borrow(), to.data(), &to.size) != 0) {
    return false;
  }
  const std::string host = to.host();
  const bool is_local = host == from.host() || host.starts_with("127.");
  const std::string_view any = host.find(':') == std::string::npos ? kAnyIpv4 : kAnyIpv6;
  return std::ranges::any_of(listeners_, [&](const Listener& listener) {
    return listener.port == address.port() &&
           (listener.host == host || (is_local && listener.host == any));
  });
}

Result<Fd> Dialer::dial(const SocketAddress& address) const {
  if (is_own(address)) return refuse_own_address();
  Fd socket{::socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket) return errno_alone();
  if (const int on = 1; !address.is_unix())
    ::setsockopt(socket.borrow(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (::connect(socket.borrow(), address.data(), address.size) != 0 && errno != EINPROGRESS)
    return errno_alone();
  if (address.is_unix() && is_of_supervisor(socket)) return refuse_own_address();
  return socket;
}

}  // namespace velocity
