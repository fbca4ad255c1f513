#include "instances/supervisor/control/control_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "core/base/text.h"
#include "core/system/files.h"
#include "core/system/packets.h"
#include "instances/supervisor/control/control_protocol.h"

namespace velocity {
namespace {

constexpr unsigned kAncestorsMax = 1024;

std::optional<pid_t> parent_of(pid_t pid) {
  const std::string status = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  std::string_view fields = status;
  fields.remove_prefix(std::min(fields.size(), fields.rfind(')') + sizeof ") S"));
  return parse_number<pid_t>(take_until(fields, ' '));
}

// The supervisor is a subreaper, so no descendant can leave its line. A caller that has already
// gone cannot be told from one. Pid 0 stands for any process outside this pid namespace.
bool may_be_descendant(pid_t caller) {
  pid_t pid = caller;
  for (unsigned step = 0; step < kAncestorsMax && pid != ::getpid(); ++step) {
    if (pid == 0) return false;
    const std::optional<pid_t> parent = parent_of(pid);
    if (!parent) return pid == caller;  // With hidepid, other users' processes do not show.
    pid = *parent;
  }
  return true;
}

Caller caller_on(int socket) { return Caller{Fd{::fcntl(socket, F_DUPFD_CLOEXEC, 0)}}; }

Result<> check_may_command(const ucred& peer) {
  if (peer.uid != 0 && peer.uid != ::geteuid()) {
    return fail("only root and the user who started the server may command it");
  }
  if (may_be_descendant(peer.pid)) return fail("the server's own processes may not command it");
  return {};
}

}  // namespace

void Caller::ask_to_wait(Duration longest) const {
  send("wait", std::to_string(std::chrono::ceil<std::chrono::seconds>(longest).count()));
}

void Caller::answer(const Result<std::string>& outcome) const {
  if (!outcome) return send("error", outcome.error().message);
  if (outcome->size() + sizeof "ok" <= kControlPacketBytesMax) return send("ok", *outcome);
  const Result<Fd> file = make_memory_file(*outcome);
  if (!file) return send("error", "the answer cannot be passed: " + file.error().message);
  send("ok", *outcome, std::array{file->borrow()});
}

void Caller::send(std::string_view word, std::string_view text, std::span<const int> files) const {
  const std::string packet = fmt::format("{} {}", word, text).substr(0, kControlPacketBytesMax);
  send_packet(socket_.borrow(), packet, files, MSG_DONTWAIT);
}

Result<Fd> ControlSocket::listen(const RunFiles& files) {
  const auto address = control_address(files.short_path(RunFile::kSocket));
  if (!address) return fail(address.error());
  if (files.open(RunFile::kSocket, O_PATH)) files.remove(RunFile::kSocket);
  // bind() gives the file the socket's own mode, so it is never open to others.
  Fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket || ::fchmod(socket.borrow(), 0600) != 0 ||
      ::bind(socket.borrow(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) != 0 ||
      ::listen(socket.borrow(), kCallersMax) != 0) {
    return fail_errno("cannot listen on {}", files.path(RunFile::kSocket));
  }
  return socket;
}

ControlSocket::ControlSocket(uring::Loop& loop, Fd listener, Handlers handlers)
    : handlers_{std::move(handlers)},
      listener_{loop,
                std::move(listener),
                {.packet_bytes_max = kControlPacketBytesMax,
                 .waiting_of_user_max = kCallersMax,
                 .patience = kControlPatience,
                 .on_packet = std::bind_front(&ControlSocket::hear, this),
                 .on_too_many = [](int socket) {
                   caller_on(socket).answer(fail("{} commands are waiting already", kCallersMax));
                 }}} {}

void ControlSocket::hear(int socket, const ucred& peer, std::string_view request) const {
  Caller caller = caller_on(socket);
  if (auto may = check_may_command(peer); !may) return caller.answer(fail(may.error()));
  const bool same_version = take_until(request, ' ') == kControlVersion;
  const auto handler = handlers_.find(take_until(request, ' '));
  if (same_version && handler != handlers_.end())
    return handler->second(std::move(caller), request);
  caller.answer(fail("the running server, version {}, does not know this request; restart it",
                     VELOCITY_VERSION));
}

}  // namespace velocity
