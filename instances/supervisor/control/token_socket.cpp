#include "instances/supervisor/control/token_socket.h"

#include <sys/stat.h>
#include <unistd.h>

#include "core/base/text.h"
#include "core/system/files.h"
#include "core/system/packets.h"
#include "instances/supervisor/control/control_protocol.h"
#include "instances/supervisor/control/control_socket.h"

namespace velocity {
namespace {

// Containers may share a network namespace, and with it these names, while their pids repeat.
std::string name_before_pid() {
  struct stat pid_namespace {};
  ::stat("/proc/self/ns/pid", &pid_namespace);
  return fmt::format("velocity-{}-", pid_namespace.st_ino);
}

sockaddr_un token_address(pid_t supervisor) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(&address.sun_path[1], "{}{}", name_before_pid(), supervisor);
  return address;
}

}  // namespace

Result<Fd> listen_for_token_requests() {
  const sockaddr_un address = token_address(::getpid());
  Fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket ||
      ::bind(socket.borrow(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(socket.borrow(), ControlSocket::kCallersMax) != 0) {
    return fail_errno("cannot listen on @{}", &address.sun_path[1]);
  }
  return socket;
}

// The kernel's list shows each NUL of a name as "@".
std::set<pid_t> find_supervisors() {
  const std::string prefix = " @" + name_before_pid();
  const std::string sockets = read_file("/proc/self/net/unix").value_or("");
  std::set<pid_t> pids;
  for (std::string_view rest = sockets; !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    const std::size_t found = line.find(prefix);
    if (found == std::string_view::npos) continue;
    if (const auto pid = parse_number<pid_t>(trim(line.substr(found + prefix.size()), "@"))) {
      pids.insert(*pid);
    }
  }
  return pids;
}

Result<std::string> ask_for_token(pid_t supervisor) {
  const sockaddr_un address = token_address(supervisor);
  const Fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
  const timeval patience{.tv_sec = kControlPatience / std::chrono::seconds{1}};
  for (const int direction : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    ::setsockopt(socket.borrow(), SOL_SOCKET, direction, &patience, sizeof patience);
  }
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::connect(socket.borrow(), reinterpret_cast<const sockaddr*>(&address), sizeof address) !=
          0 ||
      ::getsockopt(socket.borrow(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      peer.pid != supervisor) {
    return fail("process {} is no supervisor that can be reached from here", supervisor);
  }

  send_packet(socket.borrow(), fmt::format("{} {}", kControlVersion, kTokenRequest), {});
  std::string packet(kControlPacketBytesMax, '\0');
  const ssize_t received = ::recv(socket.borrow(), packet.data(), packet.size(), 0);
  if (received <= 0) return fail("the server, pid {}, has not answered", supervisor);
  std::string_view text{packet.data(), static_cast<std::size_t>(received)};
  if (take_until(text, ' ') != "ok") return fail("{}", text);
  return std::string{text};
}

}  // namespace velocity
