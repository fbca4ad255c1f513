#include "instances/cli/client/control_client.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <thread>

#include "core/base/text.h"
#include "core/system/files.h"
#include "core/system/packets.h"
#include "core/system/poll.h"
#include "instances/supervisor/control/control_protocol.h"
#include "instances/supervisor/files/pid_file.h"

namespace velocity {
namespace {

constexpr Duration kLookAgain = std::chrono::milliseconds{5};
// A server holds its lock a moment longer than its socket, at either end of its life.
constexpr Duration kSocketPatience = std::chrono::seconds{2};

struct ServerLine {
  RunFiles files;
  pid_t pid = 0;
  Fd socket;
};

Duration parse_seconds(std::string_view text) {
  return std::chrono::seconds{parse_number<std::uint32_t>(text).value_or(0)};
}

Result<Fd> connect_to(const RunFiles& files, pid_t server) {
  const auto file = files.open(RunFile::kSocket, O_PATH);
  if (!file) return fail(file.error());
  const auto address = control_address(fmt::format("/proc/self/fd/{}", file->borrow()));
  Fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::connect(socket.borrow(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) !=
          0 ||
      ::getsockopt(socket.borrow(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return fail_errno("cannot connect to {}", files.path(RunFile::kSocket));
  }
  if (peer.pid != server) return fail("{} is another process's", files.path(RunFile::kSocket));
  return socket;
}

tl::unexpected<Error> not_running(const RunFiles& files) {
  const auto stale = describe_stale_pid_file(files);
  return fail(Error{stale ? *stale : stale.error().message, ESRCH});
}

Result<ServerLine> call_server(const std::string& pid_file) {
  auto files = RunFiles::beside(pid_file);
  if (!files) return fail(files.error().code == ENOENT ? Error{"", ESRCH} : files.error());
  for (const Time deadline = Clock::now() + kSocketPatience;;) {
    const auto server = running_server(*files);
    if (!server) return fail(server.error());
    const std::optional<pid_t> pid = *server;
    if (!pid) return not_running(*files);
    auto socket = connect_to(*files, *pid);
    if (socket) return ServerLine{std::move(*files), *pid, std::move(*socket)};
    if (Clock::now() > deadline) {
      return fail("the server runs as pid {}, but only signals can reach it: {}", *pid,
                  socket.error().message);
    }
    std::this_thread::sleep_for(kLookAgain);
  }
}

bool ends_within(const ServerLine& line, Duration limit) {
  const Time deadline = Clock::now() + limit;
  while (running_server(line.files).value_or(line.pid) == line.pid) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(kLookAgain);
  }
  return true;
}

Result<std::string> converse(const ServerLine& line, std::string_view request) {
  send_packet(line.socket.borrow(), fmt::format("{} {}", kControlVersion, request), {});
  std::string packet(kControlPacketBytesMax, '\0');
  Duration patience = kControlPatience;
  while (wait_until_readable(line.socket.borrow(), Clock::now() + patience)) {
    PacketFds files;
    const ssize_t size = receive_packet(line.socket.borrow(), packet, files);
    if (size < 0 && errno == ECONNRESET) continue;  // Reported once, ahead of any refusal.
    if (size <= 0) {
      if (ends_within(line, kControlPatience)) return not_running(line.files);
      return fail("the server, pid {}, hung up without an answer", line.pid);
    }
    std::string_view text{packet.data(), static_cast<std::size_t>(size)};
    const std::string_view word = take_until(text, ' ');
    if (word == "ok") return files[0] ? read_all(files[0].borrow()) : std::string{text};
    if (word != "wait") return fail("{}", text);
    patience = parse_seconds(text);
  }
  return fail("the server, pid {}, has not answered in {} s", line.pid, in_seconds(patience));
}

}  // namespace

Result<std::string> ask_server(const std::string& pid_file, std::string_view request) {
  return call_server(pid_file).and_then(
      [&](const ServerLine& line) { return converse(line, request); });
}

Result<> stop_server(const std::string& pid_file) {
  const auto line = call_server(pid_file);
  if (!line) return fail(line.error());
  const auto longest = converse(*line, "stop").map(parse_seconds);
  if (!longest) return fail(longest.error());
  if (ends_within(*line, *longest)) return {};
  return fail("the server, pid {}, is still stopping after {} s", line->pid, in_seconds(*longest));
}

}  // namespace velocity
