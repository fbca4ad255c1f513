// Finds which process holds a socket, by looking through descriptors in /proc.
#pragma once

#include <sys/types.h>

#include <span>
#include <string_view>
#include <vector>

#include "instances/supervisor/watch/socket_table.h"

namespace velocity {

struct SocketHolder {
  pid_t pid = 0;  // 0 when it cannot be told.
  // "instance", "zygote", "worker", "listener" for a socket not yet accepted, or "unknown".
  std::string_view role;
  std::uint32_t count = 0;
};

struct ServerProcess {
  pid_t pid = 0;
  std::string_view role;
};

// One for each socket, with a count of 1. It looks in the order of `processes`, and for 50 ms at
// most.
std::vector<SocketHolder> find_holders(std::span<const ListedSocket> sockets,
                                       std::span<const ServerProcess> processes);

// One for each holder. Those with most come first.
std::vector<SocketHolder> tally_holders(std::span<const SocketHolder> holders);

}  // namespace velocity
