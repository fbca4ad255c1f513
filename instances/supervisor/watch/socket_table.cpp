#include "instances/supervisor/watch/socket_table.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include <algorithm>

#include "core/system/fd.h"

namespace velocity {
namespace {

TcpEndpoint endpoint_of(int family, const void* address, std::uint16_t network_port) {
  TcpEndpoint endpoint{.port = ntohs(network_port)};
  if (family == AF_INET6) {
    std::memcpy(endpoint.address.data(), address, sizeof endpoint.address);
  } else {
    std::memcpy(&endpoint.address[3], address, sizeof(in_addr));
    if (endpoint.address[3] != INADDR_ANY) endpoint.address[2] = htonl(0xffff);
  }
  return endpoint;
}

Duration silence_of(nlmsghdr* header) {
  auto left = static_cast<int>(NLMSG_PAYLOAD(header, sizeof(inet_diag_msg)));
  auto* part = reinterpret_cast<rtattr*>(static_cast<inet_diag_msg*>(NLMSG_DATA(header)) + 1);
  for (; RTA_OK(part, left); part = RTA_NEXT(part, left)) {
    if (part->rta_type != INET_DIAG_INFO) continue;
    tcp_info info{};
    std::memcpy(&info, RTA_DATA(part), std::min<std::size_t>(sizeof info, RTA_PAYLOAD(part)));
    return std::chrono::milliseconds{info.tcpi_last_ack_recv};
  }
  return {};
}

void keep_if_ours(nlmsghdr* header, std::span<const TcpEndpoint> listeners,
                  std::vector<ListedSocket>& sockets) {
  const auto& entry = *static_cast<const inet_diag_msg*>(NLMSG_DATA(header));
  const inet_diag_sockid& id = entry.id;
  const TcpEndpoint local = endpoint_of(entry.idiag_family, id.idiag_src, id.idiag_sport);
  const auto leads_here = [&](const TcpEndpoint& listener) {
    return listener == local || listener == TcpEndpoint{.port = local.port};
  };
  if (std::ranges::none_of(listeners, leads_here)) return;
  sockets.push_back({.cookie = std::uint64_t{id.idiag_cookie[1]} << 32 | id.idiag_cookie[0],
                     .inode = entry.idiag_inode,
                     .port = local.port,
                     .peer = endpoint_of(entry.idiag_family, id.idiag_dst, id.idiag_dport),
                     .silence = silence_of(header)});
}

}  // namespace

TcpEndpoint TcpEndpoint::of(const SocketAddress& address) {
  const auto* v4 = reinterpret_cast<const sockaddr_in*>(address.data());
  const auto* v6 = reinterpret_cast<const sockaddr_in6*>(address.data());
  return address.storage.ss_family == AF_INET
             ? endpoint_of(AF_INET, &v4->sin_addr, v4->sin_port)
             : endpoint_of(AF_INET6, &v6->sin6_addr, v6->sin6_port);
}

std::string TcpEndpoint::text() const {
  SocketAddress whole;
  if (IN6_IS_ADDR_V4MAPPED(address.data())) {
    *reinterpret_cast<sockaddr_in*>(whole.data()) = {AF_INET, htons(port), {address[3]}};
    return whole.authority();
  }
  auto* v6 = reinterpret_cast<sockaddr_in6*>(whole.data());
  v6->sin6_family = AF_INET6;
  v6->sin6_port = htons(port);
  std::memcpy(&v6->sin6_addr, address.data(), sizeof address);
  return whole.authority();
}

Result<std::vector<ListedSocket>> list_close_wait(std::span<const TcpEndpoint> listeners) {
  std::vector<ListedSocket> sockets;
  if (listeners.empty()) return sockets;
  // The older request covers both families in one walk of the kernel's table.
  const struct {
    nlmsghdr header;
    inet_diag_req body;
  } request{{sizeof request, TCPDIAG_GETSOCK, NLM_F_REQUEST | NLM_F_DUMP},
            {.idiag_ext = 1U << (INET_DIAG_INFO - 1), .idiag_states = 1U << TCP_CLOSE_WAIT}};
  const Fd link{::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)};
  if (!link || ::send(link.borrow(), &request, sizeof request, 0) < 0) {
    return fail_errno("cannot ask sock_diag");
  }
  alignas(nlmsghdr) std::array<char, 32 * kKiB> buffer;
  for (;;) {
    ssize_t left = ::recv(link.borrow(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (left <= 0) return fail_errno("cannot read from sock_diag");
    for (auto* header = reinterpret_cast<nlmsghdr*>(buffer.data()); NLMSG_OK(header, left);
         header = NLMSG_NEXT(header, left)) {
      if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR) {
        errno = -*static_cast<const int*>(NLMSG_DATA(header));
        if (errno != 0) return fail_errno("sock_diag refused");
        return sockets;
      }
      keep_if_ours(header, listeners, sockets);
    }
  }
}

}  // namespace velocity
