// Finds which process holds a socket, by looking through descriptors in /proc.
#pragma once

#include <span>
#include <vector>

#include "instances/supervisor/watch/connection_report.h"
#include "instances/supervisor/watch/socket_table.h"

namespace velocity {

struct ServerProcess {
  pid_t pid = 0;
  std::string_view role;
};

// One for each socket, with a count of 1. It looks in the order of `processes`, and for 50 ms at
// most.
std::vector<SocketHolder> find_holders(std::span<const ListedSocket> sockets,
                                       std::span<const ServerProcess> processes);

// One for each holder, as ConnectionReport wants them.
std::vector<SocketHolder> tally_holders(std::span<const SocketHolder> holders);

}  // namespace velocity
