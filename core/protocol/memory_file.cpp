#include "core/protocol/memory_file.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "core/protocol/channel.h"

namespace velocity {

bool may_measure_others() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> held{};
  return ::syscall(SYS_capget, &header, held.data()) == 0 &&
         (held[CAP_TO_INDEX(CAP_SYS_PTRACE)].effective & CAP_TO_MASK(CAP_SYS_PTRACE)) != 0;
}

Fd open_own_memory_file() { return Fd{::open("/proc/self/smaps_rollup", O_RDONLY | O_CLOEXEC)}; }

void send_own_memory_file(int socket) {
  constexpr int kTriesMax = 10;
  constexpr int kPauseMilliseconds = 100;
  if (::prctl(PR_GET_DUMPABLE) == 1) return;
  const Fd file = open_own_memory_file();
  const int passed = file.borrow();
  const std::string packet = Channel::packet_of(control::MemoryFile{});
  pollfd room{socket, POLLOUT, 0};
  for (int tries = 0; file && tries < kTriesMax; ++tries) {
    if (send_packet(socket, packet, {&passed, 1}, MSG_DONTWAIT) >= 0 || errno != EAGAIN) return;
    ::poll(&room, 1, kPauseMilliseconds);
  }
}

}  // namespace velocity
