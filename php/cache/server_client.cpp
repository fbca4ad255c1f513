#include "php/cache/server_client.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <fstream>
#include <set>
#include <thread>

#include "core/protocol/script_socket.h"
#include "core/system/fd.h"

namespace velocity {
namespace {

// A packet that has been sent still takes effect after this.
constexpr Duration kAnswerPatience = std::chrono::seconds{10};
constexpr Duration kRetryPause = std::chrono::milliseconds{2};

// Otherwise any user could listen under such a name, read the packets and hold them up.
bool is_trusted(const Fd& socket, const Destination& destination) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket.borrow(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
  const uid_t own = ::geteuid();
  struct stat status {};
  return (own == 0 && !destination.is_confidential) || peer.uid == 0 || peer.uid == own ||
         (::stat(destination.directory.c_str(), &status) == 0 && status.st_uid == peer.uid);
}

bool connects(const Fd& socket, std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t bytes = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + bytes);
  return ::connect(socket.borrow(), reinterpret_cast<const sockaddr*>(&address), size) == 0;
}

struct Reply {
  enum class Kind { kAnswer, kNoServer, kHungUp, kLate };
  Kind kind;
  char answer = '\0';
};

// The server hangs up, before it reads, on a user with too many callers.
Reply await_answer(const Fd& socket, Time deadline) {
  for (Time now = Clock::now(); now < deadline; now = Clock::now()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
    pollfd readable{socket.borrow(), POLLIN, 0};
    if (::poll(&readable, 1, static_cast<int>(left.count())) <= 0) continue;
    Reply reply{Reply::Kind::kAnswer};
    if (::recv(socket.borrow(), &reply.answer, 1, 0) <= 0) return {Reply::Kind::kHungUp};
    return reply;
  }
  return {Reply::Kind::kLate};
}

bool sends(const Fd& socket, std::string_view packet) {
  const auto send = [&] {
    return ::send(socket.borrow(), packet.data(), packet.size(), MSG_NOSIGNAL) >= 0;
  };
  if (send()) return true;
  if (errno != EMSGSIZE) return false;
  const auto bytes = static_cast<int>(packet.size());  // The kernel doubles it.
  ::setsockopt(socket.borrow(), SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
  return send();
}

Reply converse(std::string_view name, const Destination& destination, std::string_view packet) {
  const bool is_found = destination.socket_name.empty();
  for (const Time deadline = Clock::now() + kAnswerPatience; Clock::now() < deadline;) {
    const Fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (!socket) break;
    if (!connects(socket, name)) {
      // Whose socket has a full queue cannot be known, so a stranger's must not be waited for.
      if (errno != EAGAIN || is_found) return {Reply::Kind::kNoServer};
    } else if (is_found && !is_trusted(socket, destination)) {
      return {Reply::Kind::kNoServer};
    } else if (sends(socket, packet)) {
      const Reply reply = await_answer(socket, deadline);
      if (reply.kind != Reply::Kind::kHungUp) return reply;
    }
    std::this_thread::sleep_for(kRetryPause);
  }
  return {Reply::Kind::kLate};
}

// Anew for each packet, since a server may start or restart while a long command runs.
std::set<std::string> find_script_sockets() {
  const std::string start = std::string{" @"}.append(kScriptSocketPrefix);
  std::set<std::string> names;
  std::ifstream sockets{"/proc/self/net/unix"};
  for (std::string line; std::getline(sockets, line);) {
    if (const std::size_t found = line.find(start); found != std::string::npos)
      names.insert(line.substr(found + 2));
  }
  return names;
}

}  // namespace

void ask_servers(const Destination& destination, std::string_view packet,
                 const OnAnswer& on_answer) {
  const std::set<std::string> names =
      destination.socket_name.empty() ? find_script_sockets() : std::set{destination.socket_name};
  for (const std::string& name : names) {
    const auto [kind, answer] = converse(name, destination, packet);
    if (kind == Reply::Kind::kNoServer) continue;
    if (!on_answer(kind == Reply::Kind::kAnswer ? std::optional{answer} : std::nullopt)) return;
  }
}

}  // namespace velocity
