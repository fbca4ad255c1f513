#include "php/cache/purge_client.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <fstream>
#include <set>
#include <thread>

#include "core/system/fd.h"

namespace velocity {
namespace {

using cache::PurgeAnswer;

// A purge that has been sent still takes effect after this.
constexpr Duration kAnswerPatience = std::chrono::seconds{10};
constexpr Duration kRetryPause = std::chrono::milliseconds{2};

// Otherwise any user could listen under such a name, learn of purges and hold them up.
bool is_trusted(const Fd& socket, const std::string& directory) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket.borrow(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
  const uid_t own = ::geteuid();
  struct stat status {};
  return own == 0 || peer.uid == 0 || peer.uid == own ||
         (::stat(directory.c_str(), &status) == 0 && status.st_uid == peer.uid);
}

bool connects(const Fd& socket, std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t bytes = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + bytes);
  return ::connect(socket.borrow(), reinterpret_cast<const sockaddr*>(&address), size) == 0;
}

// Nothing if the server has hung up, as it does on a user with too many callers.
std::optional<PurgeOutcome> await_answer(const Fd& socket, Time deadline) {
  for (Time now = Clock::now(); now < deadline; now = Clock::now()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
    pollfd readable{socket.borrow(), POLLIN, 0};
    if (::poll(&readable, 1, static_cast<int>(left.count())) <= 0) continue;
    PurgeAnswer answer{};
    if (::recv(socket.borrow(), &answer, sizeof answer, 0) <= 0) return std::nullopt;
    if (answer == PurgeAnswer::kDone) return PurgeOutcome::kDone;
    return answer == PurgeAnswer::kNoCache ? PurgeOutcome::kNoCache : PurgeOutcome::kRefused;
  }
  return PurgeOutcome::kUnanswered;
}

enum class Origin { kTold, kFound };  // Of a socket's name.

PurgeOutcome converse(std::string_view name, Origin origin, const cache::PurgeMessage& message) {
  const std::string packet = cache::encode_purge_message(message);
  for (const Time deadline = Clock::now() + kAnswerPatience; Clock::now() < deadline;) {
    const Fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (!socket) break;
    if (!connects(socket, name)) {
      // Whose socket has a full queue cannot be known, so a stranger's must not be waited for.
      if (errno != EAGAIN || origin == Origin::kFound) return PurgeOutcome::kNoCache;
    } else if (origin == Origin::kFound && !is_trusted(socket, message.directory)) {
      return PurgeOutcome::kNoCache;
    } else if (::send(socket.borrow(), packet.data(), packet.size(), MSG_NOSIGNAL) >= 0) {
      if (const auto outcome = await_answer(socket, deadline)) return *outcome;
    }
    std::this_thread::sleep_for(kRetryPause);
  }
  return PurgeOutcome::kUnanswered;
}

// Anew for each purge, since a server may start or restart while a long command runs.
std::set<std::string> find_purge_sockets() {
  const std::string start = std::string{" @"}.append(cache::kPurgeSocketPrefix);
  std::set<std::string> names;
  std::ifstream sockets{"/proc/self/net/unix"};
  for (std::string line; std::getline(sockets, line);) {
    if (const std::size_t found = line.find(start); found != std::string::npos)
      names.insert(line.substr(found + 2));
  }
  return names;
}

}  // namespace

PurgeOutcome send_purges(std::string_view socket_name, const cache::PurgeMessage& message) {
  return converse(socket_name, Origin::kTold, message);
}

PurgeOutcome broadcast_purges(const cache::PurgeMessage& message) {
  PurgeOutcome outcome = PurgeOutcome::kNoCache;
  for (const std::string& name : find_purge_sockets())
    outcome = std::max(outcome, converse(name, Origin::kFound, message));
  return outcome;
}

}  // namespace velocity
