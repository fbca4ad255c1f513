#include "instances/shared/scoreboard/cluster_board.h"

#include <sys/socket.h>

#include "core/purge/message.h"
#include "core/system/packets.h"

namespace velocity {
namespace {

// The kernel doubles it, and counts about 1 KB for a short packet. Only root gets more than
// net.core.wmem_max.
constexpr int kWaitingPurgeBytes = 4 * kMiB;

}  // namespace

Result<std::shared_ptr<ClusterBoard>> ClusterBoard::create() {
  auto memory = SharedMemory::create("velocity-cluster", sizeof(ClusterRow));
  if (!memory) return fail(memory.error());
  auto ends = make_packet_pair();
  if (!ends) return fail(ends.error());
  for (const int option : {SO_SNDBUF, SO_SNDBUFFORCE})
    ::setsockopt(ends->first.borrow(), SOL_SOCKET, option, &kWaitingPurgeBytes, sizeof(int));
  return std::make_shared<ClusterBoard>(
      ClusterBoard{std::move(*memory), std::move(ends->first), std::move(ends->second)});
}

void ClusterBoard::share(std::vector<int>& descriptors) const {
  memory_.share(descriptors);
  descriptors.push_back(writing_end_.borrow());
}

Result<std::shared_ptr<ClusterBoard>> ClusterBoard::receive(std::deque<Fd>& descriptors) {
  auto memory = SharedMemory::receive(descriptors, sizeof(ClusterRow));
  if (!memory) return fail(memory.error());
  if (descriptors.empty()) return fail("the socket for the cluster's purges has not come");
  Fd writing_end = std::move(descriptors.front());
  descriptors.pop_front();
  return std::make_shared<ClusterBoard>(
      ClusterBoard{std::move(*memory), std::move(writing_end), Fd{}});
}

void ClusterBoard::close_descriptors() {
  memory_.close_descriptors();
  writing_end_ = Fd{};
  reading_end_ = Fd{};
}

void ClusterBoard::forward(std::string application, std::span<const cache::Purge> purges) const {
  const std::string packet = cache::encode_purge_message(
      {.application = std::move(application), .purges = {purges.begin(), purges.end()}});
  if (send_packet(writing_end_.borrow(), packet, {}, MSG_DONTWAIT) < 0)
    row().has_lost_purges = true;
}

}  // namespace velocity
