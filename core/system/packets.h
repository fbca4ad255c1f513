// Packets with descriptors, on the SOCK_SEQPACKET pairs that join the server's processes.
// Nothing here allocates unless it fails.
#pragma once

#include <sys/types.h>

#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "core/base/result.h"
#include "core/system/fd.h"

namespace velocity {

// The descriptors of one packet; those not used are empty and come last.
using PacketFds = std::array<Fd, 3>;

Result<std::pair<Fd, Fd>> make_packet_pair();

// Both return what sendmsg and recvmsg return, and retry after EINTR. A packet that does not fit
// `buffer` is EMSGSIZE. Descriptors arrive close-on-exec; those that found no room stay empty.
ssize_t send_packet(int socket, std::string_view bytes, std::span<const int> fds, int flags = 0);
ssize_t receive_packet(int socket, std::span<char> buffer, PacketFds& fds, int flags = 0);

template <class Plain>
std::string_view bytes_of(const Plain& value) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace velocity
