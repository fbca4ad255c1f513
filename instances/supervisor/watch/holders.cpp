#include "instances/supervisor/watch/holders.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>

namespace velocity {
namespace {

constexpr Duration kSearchLimit = std::chrono::milliseconds{50};

// By what a descriptor's link reads: "socket:[1234]".
using SoughtSockets = std::unordered_map<std::string, SocketHolder*>;

// False when this process may not look.
bool claim_sockets(const ServerProcess& process, SoughtSockets& sought, Time deadline) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator entry{fmt::format("/proc/{}/fd", process.pid), error}, end;
       entry != end && !sought.empty() && Clock::now() < deadline; entry.increment(error)) {
    const auto found = sought.extract(fs::read_symlink(entry->path(), error));
    if (error == std::errc::permission_denied) break;
    if (found) *found.mapped() = {process.pid, process.role, 1};
  }
  return error != std::errc::permission_denied;
}

}  // namespace

std::vector<SocketHolder> find_holders(std::span<const ListedSocket> sockets,
                                       std::span<const ServerProcess> processes) {
  std::vector<SocketHolder> holders(sockets.size(), {::getpid(), "listener", 1});
  SoughtSockets sought;
  for (std::size_t i = 0; i < sockets.size(); ++i) {
    if (sockets[i].inode != 0) sought[fmt::format("socket:[{}]", sockets[i].inode)] = &holders[i];
  }

  const Time deadline = Clock::now() + kSearchLimit;
  std::vector<pid_t> closed_instances;
  for (const ServerProcess& process : processes) {
    if (sought.empty() || Clock::now() >= deadline) break;
    if (!claim_sockets(process, sought, deadline) && process.role == "instance") {
      closed_instances.push_back(process.pid);
    }
  }
  // Only instances accept, and they pass no client's socket on.
  const SocketHolder rest{closed_instances.size() == 1 ? closed_instances.front() : 0,
                          closed_instances.empty() ? "unknown" : "instance", 1};
  for (const auto& [link, holder] : sought) *holder = rest;
  return holders;
}

std::vector<SocketHolder> tally_holders(std::span<const SocketHolder> holders) {
  std::vector<SocketHolder> tally;
  for (const SocketHolder& holder : holders) {
    const auto known = std::ranges::find(tally, holder.pid, &SocketHolder::pid);
    if (known == tally.end()) {
      tally.push_back(holder);
    } else {
      known->count += holder.count;
    }
  }
  std::ranges::stable_sort(tally, std::greater{}, &SocketHolder::count);
  return tally;
}

}  // namespace velocity
