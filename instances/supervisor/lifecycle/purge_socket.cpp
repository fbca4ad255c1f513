#include "instances/supervisor/lifecycle/purge_socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>

#include "core/base/text.h"
#include "instances/shared/scoreboard/purge_board.h"
#include "instances/supervisor/application/purge_address.h"

namespace velocity {
namespace {

using cache::PurgeAnswer;

constexpr Duration kPacketPatience = std::chrono::seconds{10};

bool is_meant(const ApplicationPlan& plan, const cache::PurgeMessage& message) {
  const std::string& root = plan.release.paths.root;
  const std::string& directory = message.directory;
  return plan.name() == message.application ||
         (!directory.empty() && (lies_in(root, directory) || lies_in(directory, root)));
}

bool may_purge(uid_t uid, const ApplicationPlan& plan) {
  struct stat root {};
  return uid == plan.identity().uid || uid == 0 || uid == ::geteuid() ||
         (::stat(plan.release.paths.root.c_str(), &root) == 0 && root.st_uid == uid);
}

}  // namespace

Result<Fd> PurgeSocket::listen() {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t bytes =
      purge_socket_name().copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + bytes);
  Fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket || ::bind(socket.borrow(), reinterpret_cast<const sockaddr*>(&address), size) != 0 ||
      ::listen(socket.borrow(), SOMAXCONN) != 0) {
    return fail_errno("cannot listen for the cache's purges");
  }
  return socket;
}

PurgeSocket::PurgeSocket(Server& server, Fd listener)
    : server_{server},
      listener_{server.loop(),
                std::move(listener),
                {.packet_bytes_max = cache::kPurgePacketBytesMax,
                 .waiting_of_user_max = kCallersOfUserMax,
                 .patience = kPacketPatience,
                 .on_packet = std::bind_front(&PurgeSocket::answer, this)}} {}

void PurgeSocket::answer(int socket, const ucred& peer, std::string_view packet) const {
  const auto message = cache::decode_purge_message(packet);
  const PurgeAnswer outcome = message ? carry_out(*message, peer.uid) : PurgeAnswer::kMalformed;
  ::send(socket, &outcome, sizeof outcome, MSG_DONTWAIT | MSG_NOSIGNAL);
}

PurgeAnswer PurgeSocket::carry_out(const cache::PurgeMessage& message, uid_t uid) const {
  const Edge* edge = server_.edge();
  PurgeAnswer outcome = PurgeAnswer::kNoCache;
  if (edge == nullptr) return outcome;
  const std::vector<EdgeApplication>& applications = edge->config().applications;
  for (std::uint32_t index = 0; index < applications.size(); ++index) {
    const auto& release = edge->release(index);
    if (!applications[index].cache.cache_enabled || !release || !is_meant(release->plan(), message))
      continue;
    if (may_purge(uid, release->plan())) {
      edge->scoreboard().purges().apply(index, message.purges);
      outcome = PurgeAnswer::kDone;
    } else if (outcome == PurgeAnswer::kNoCache) {
      outcome = PurgeAnswer::kRefused;
    }
  }
  return outcome;
}

}  // namespace velocity
