#include "instances/supervisor/lifecycle/script_socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>

#include "core/base/text.h"
#include "instances/shared/scoreboard/purge_board.h"
#include "instances/shared/scoreboard/push_board.h"
#include "instances/supervisor/application/script_socket_address.h"

namespace velocity {
namespace {

using push::Publication;

constexpr Duration kPacketPatience = std::chrono::seconds{10};

bool lies_near(const ApplicationPlan& plan, std::string_view directory) {
  const std::string& root = plan.release.paths.root;
  return !directory.empty() && (lies_in(root, directory) || lies_in(directory, root));
}

bool is_meant(const ApplicationPlan& plan, const cache::PurgeMessage& message) {
  return plan.name() == message.application || lies_near(plan, message.directory);
}

bool may_act_for(uid_t uid, const ApplicationPlan& plan) {
  struct stat root {};
  return uid == plan.identity().uid || uid == 0 || uid == ::geteuid() ||
         (::stat(plan.release.paths.root.c_str(), &root) == 0 && root.st_uid == uid);
}

// Unlike a purge, a message that reaches the wrong application does harm, so there is no guessing.
tl::expected<SiteAddress, ScriptAnswer> find_site(const Edge& edge,
                                                  const Publication& publication) {
  std::vector<std::uint32_t> meant;
  if (!publication.application.empty()) {
    if (const auto index = edge.index_of(std::string{publication.application})) meant = {*index};
  } else {
    for (std::uint32_t index = 0; index < edge.config().applications.size(); ++index) {
      const auto& release = edge.release(index);
      if (release && lies_near(release->plan(), publication.directory)) meant.push_back(index);
    }
  }
  const auto has_hub = [&](std::uint32_t index) {
    return edge.scoreboard().push().logs(index) != nullptr;
  };
  if (std::ranges::none_of(meant, has_hub)) return tl::unexpected{ScriptAnswer::kNotHere};

  if (publication.host.empty()) {
    if (meant.size() > 1) return tl::unexpected{ScriptAnswer::kSeveralApplications};
    return SiteAddress{static_cast<std::uint16_t>(meant.front())};
  }
  const std::optional<SiteAddress> address = edge.hosts().find(publication.host);
  if (!address || std::ranges::count(meant, address->application) == 0)
    return tl::unexpected{ScriptAnswer::kOthersHost};
  return *address;
}

// All but its origin.
tl::expected<push::Record, ScriptAnswer> make_record(const PushSettings& site,
                                                     const Publication& publication) {
  const bool is_mercure = site.mercure.is_on() && publication.face != Publication::Face::kPusher;
  const bool is_pusher = site.pusher.is_on() && publication.face != Publication::Face::kMercure;
  if (is_mercure && is_pusher) return tl::unexpected{ScriptAnswer::kBothFaces};
  if (!is_mercure && !is_pusher) return tl::unexpected{ScriptAnswer::kFaceIsOff};
  return push::Record{.kind = is_mercure ? push::Kind::kMercureUpdate : push::Kind::kPusherEvent,
                      .space = is_mercure ? site.mercure.space : site.pusher.space,
                      .bytes = publication.message};
}

}  // namespace

Result<Fd> ScriptSocket::listen() {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t bytes =
      script_socket_name().copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + bytes);
  Fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket || ::bind(socket.borrow(), reinterpret_cast<const sockaddr*>(&address), size) != 0 ||
      ::listen(socket.borrow(), SOMAXCONN) != 0) {
    return fail_errno("cannot listen for PHP's purges and messages");
  }
  return socket;
}

ScriptSocket::ScriptSocket(Server& server, Fd listener)
    : server_{server},
      listener_{
          server.loop(),
          std::move(listener),
          {.packet_bytes_max = std::max(cache::kPurgePacketBytesMax, push::kPublicationBytesMax),
           .waiting_of_user_max = kCallersOfUserMax,
           .patience = kPacketPatience,
           .on_packet = std::bind_front(&ScriptSocket::answer, this)}} {}

void ScriptSocket::answer(int socket, const ucred& peer, std::string_view packet) const {
  auto letter = ScriptAnswer::kMalformed;
  if (const auto publication = push::decode_publication(packet)) {
    letter = publish(*publication, peer.uid);
  } else if (const auto message = cache::decode_purge_message(packet)) {
    letter = purge(*message, peer.uid);
  }
  ::send(socket, &letter, sizeof letter, MSG_DONTWAIT | MSG_NOSIGNAL);
}

ScriptAnswer ScriptSocket::publish(const Publication& publication, uid_t uid) const {
  const Edge* edge = server_.edge();
  if (edge == nullptr) return ScriptAnswer::kNotHere;
  const auto address = find_site(*edge, publication);
  if (!address) return address.error();
  const auto& release = edge->release(address->application);
  if (!release || !may_act_for(uid, release->plan())) return ScriptAnswer::kRefused;
  const EdgeApplication& application = edge->config().applications[address->application];
  auto record = make_record(application.sites[address->site].push, publication);
  if (!record) return record.error();

  const PushBoard& hubs = edge->scoreboard().push();
  push::Log& log = hubs.logs(address->application)->of(record->kind);
  if (!log.admit_message(Clock::now())) return ScriptAnswer::kTooFast;
  record->origin = {hubs.server(), static_cast<std::uint64_t>(::getpid())};
  if (!log.append(*record)) return ScriptAnswer::kMalformed;
  hubs.wake_readers();
  return ScriptAnswer::kDone;
}

ScriptAnswer ScriptSocket::purge(const cache::PurgeMessage& message, uid_t uid) const {
  const Edge* edge = server_.edge();
  ScriptAnswer outcome = ScriptAnswer::kNotHere;
  if (edge == nullptr) return outcome;
  const std::vector<EdgeApplication>& applications = edge->config().applications;
  for (std::uint32_t index = 0; index < applications.size(); ++index) {
    const auto& release = edge->release(index);
    if (!applications[index].cache.cache_enabled || !release || !is_meant(release->plan(), message))
      continue;
    if (may_act_for(uid, release->plan())) {
      edge->scoreboard().purges().apply(index, message.purges);
      outcome = ScriptAnswer::kDone;
    } else if (outcome == ScriptAnswer::kNotHere) {
      outcome = ScriptAnswer::kRefused;
    }
  }
  return outcome;
}

}  // namespace velocity
