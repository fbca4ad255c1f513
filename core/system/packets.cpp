#include "core/system/packets.h"

#include <sys/socket.h>

#include <cassert>

namespace velocity {
namespace {

constexpr std::size_t kFdsMax = std::tuple_size_v<PacketFds>;

struct alignas(cmsghdr) ControlSpace {
  std::array<char, CMSG_SPACE(kFdsMax * sizeof(int))> bytes{};
};

}  // namespace

Result<std::pair<Fd, Fd>> make_packet_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_errno("cannot create a channel");
  }
  return std::pair{Fd{ends[0]}, Fd{ends[1]}};
}

ssize_t send_packet(int socket, std::string_view bytes, std::span<const int> fds, int flags) {
  assert(fds.size() <= kFdsMax);
  if (fds.empty()) {
    return TEMP_FAILURE_RETRY(::send(socket, bytes.data(), bytes.size(), flags | MSG_NOSIGNAL));
  }
  iovec piece{const_cast<char*>(bytes.data()), bytes.size()};
  ControlSpace control;
  const msghdr message{.msg_iov = &piece,
                       .msg_iovlen = 1,
                       .msg_control = control.bytes.data(),
                       .msg_controllen = CMSG_SPACE(fds.size_bytes())};
  auto* header = reinterpret_cast<cmsghdr*>(control.bytes.data());
  *header = {CMSG_LEN(fds.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), fds.data(), fds.size_bytes());
  return TEMP_FAILURE_RETRY(::sendmsg(socket, &message, flags | MSG_NOSIGNAL));
}

ssize_t receive_packet(int socket, std::span<char> buffer, PacketFds& fds, int flags) {
  iovec piece{buffer.data(), buffer.size()};
  ControlSpace control;
  msghdr message{.msg_iov = &piece,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes.data(),
                 .msg_controllen = CMSG_LEN(kFdsMax * sizeof(int))};
  fds = {};
  const ssize_t got = TEMP_FAILURE_RETRY(::recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
  if (got < 0) return got;

  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header != nullptr && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
    for (std::size_t i = 0; i < (header->cmsg_len - CMSG_LEN(0)) / sizeof(int); ++i) {
      int raw = -1;
      std::memcpy(&raw, CMSG_DATA(header) + i * sizeof raw, sizeof raw);
      fds[i] = Fd{raw};
    }
  }
  if ((message.msg_flags & MSG_TRUNC) == 0) return got;
  errno = EMSGSIZE;
  return -1;
}

}  // namespace velocity
