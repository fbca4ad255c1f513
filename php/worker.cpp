#include "php/worker.h"

#include <fcntl.h>

#include <array>
#include <csignal>

#include "core/base/log.h"
#include "core/protocol/control.h"
#include "core/system/packets.h"
#include "php/response.h"
#include "php/sapi/engine.h"
#include "php/sapi/script.h"

namespace velocity {
namespace {

// The kernel signals a pipe's owner when the last writer goes, so even a busy worker ends with its
// instance, and so do the programs that it runs.
Result<> die_with_instance(int lifeline) {
  if (::fcntl(lifeline, F_SETOWN, -::getpid()) != 0 || ::fcntl(lifeline, F_SETSIG, SIGKILL) != 0 ||
      ::fcntl(lifeline, F_SETFL, O_ASYNC) != 0) {
    return fail_errno("cannot watch the instance");
  }
  return {};
}

Result<> serve(int channel, Response& response, WorkerState& state) {
  // Left uninitialised, so that only the pages that requests fill become resident.
  std::array<char, kRequestPacketBytesMax> packet;
  for (;;) {
    PacketFds fds;
    const ssize_t got = receive_packet(channel, packet, fds);
    if (got == 0 || (got < 0 && errno == ECONNRESET)) return {};
    if (got < 0) return fail_errno("cannot read a request");
    const auto request = decode_script_request({packet.data(), static_cast<std::size_t>(got)});
    if (!request) return fail("a malformed request arrived");

    if (!response.begin(request->sequence)) continue;
    if (!run_script(*request, fds[0].borrow(), response, state) || serves_one_request()) return {};
  }
}

Result<> work(WorkerFds& fds) {
  if (auto watching = die_with_instance(fds.lifeline.borrow()); !watching) return watching;
  auto ring = SharedMapping::map(fds.ring.borrow(), kRingMappingBytes);
  if (!ring) return fail(ring.error());
  fds.ring = Fd{};

  auto state = make_worker_state();
  if (!state) return fail(state.error());

  const int channel = fds.channel.borrow();
  Response response{channel, std::move(*ring)};
  // A failure means that the instance has gone, which the first read shows.
  send_packet(channel, bytes_of(control::Hello{}), {});
  return serve(channel, response, *state);
}

}  // namespace

void run_worker(WorkerFds fds) {
  const Result<> outcome = work(fds);
  if (!outcome) log::error("worker {}: {}", ::getpid(), outcome.error().message);
  close_persistent_connections();
  ::_exit(outcome ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace velocity
