#include "php/worker/worker.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "core/base/log.h"
#include "core/protocol/control.h"
#include "core/system/packets.h"
#include "core/system/poll.h"
#include "php/connections/drivers/drivers.h"
#include "php/request/response.h"
#include "php/rewind/rewinder.h"
#include "php/sapi/engine.h"
#include "php/warmup/startup/warmup.h"
#include "php/worker/script.h"
#include "php/zend/series.h"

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

// A worker that has waited this long gives back what memory it can.
constexpr timeval kIdleTime{.tv_sec = 2};

class Worker {
 public:
  Worker(int channel, Response& response, WorkerState state, ConnectionPool connections)
      : channel_{channel},
        response_{response},
        state_{std::move(state)},
        connections_{std::move(connections)} {
    ::setsockopt(channel_, SOL_SOCKET, SO_RCVTIMEO, &kIdleTime, sizeof kIdleTime);
  }
  ~Worker() {
    close_connections(kNever);
    lend_connections_from(nullptr);
  }

  // PHP's own shutdown, or an exit, is all that lies between requests.
  Result<> serve() {
    // Of no use to a worker that rewinds, which would undo it.
    init_after_fork();
    Descriptors descriptors;  // The warm-up's files must not be the zygote's own.
    if (const auto files = Warmup::open_files(); !files.empty()) {
      if (auto recorded = descriptors.record(files); !recorded) return recorded;
      if (!descriptors.restore()) return fail_errno("cannot reopen a file of the warm-up");
    }
    greet();
    for (;;) {
      const Result<Turn> turn = take_turn(nullptr);
      if (!turn || turn == Turn::kEnded) return turn.map([](Turn) {});
      if (turn == Turn::kIdled) sleep();
    }
  }

  [[gnu::noinline]] Result<> serve_and_rewind(const Snapshot& snapshot) {
    Rewinder rewinder{snapshot};
    if (auto started = rewinder.start(Warmup::open_files()); !started) return started;
    greet();
    for (;;) {
      const Result<Turn> turn = take_turn(&rewinder);
      if (!turn || turn == Turn::kEnded) return turn.map([](Turn) {});
      if (turn != Turn::kIdled) continue;
      rewinder.shrink();
      sleep();
    }
  }

 private:
  enum class Turn { kServed, kIdled, kEnded };

  // A failure means that the instance has gone, which the first read shows.
  void greet() const { send_packet(channel_, bytes_of(control::Hello{}), {}); }

  // Not inlined, so that its packet lies in the part of the stack that can be given back.
  [[gnu::noinline]] Result<Turn> take_turn(Rewinder* rewinder) {
    // Left uninitialised, so that only the pages that requests fill become resident.
    std::array<char, kRequestPacketBytesMax> packet;
    PacketFds fds;
    const ssize_t got = receive_packet(channel_, packet, fds);
    if (got == 0 || (got < 0 && errno == ECONNRESET)) return Turn::kEnded;
    if (got < 0 && errno == EAGAIN) return Turn::kIdled;
    if (got < 0) return fail_errno("cannot read a request");

    for (std::string_view rest{packet.data(), static_cast<std::size_t>(got)}; !rest.empty();) {
      const auto request = decode_script_request(take_encoded_request(rest));
      if (!request) return fail("a malformed request arrived");
      if (!response_.begin(request->sequence)) {
        if (!response_.ring().mend_before(request->sequence)) continue;  // It has been recalled.
        return fail("its ring was overwritten");
      }
      lend_connections_from(&connections_);
      const bool stays = run_script(*request, fds[0].borrow(), response_, state_);
      if (!stays || serves_one_request()) return Turn::kEnded;
      close_connections(Clock::now());
      fds = {};  // A rewind would take the body's file for one that the script left open.
      if (rewinder != nullptr) rewind(*rewinder);
    }
    return Turn::kServed;
  }

  // After a rewind that failed, nothing in memory can be trusted, not even for a tidy exit.
  void rewind(Rewinder& rewinder) {
    close_persistent_connections();
    const Time began_at = Clock::now();
    if (const std::string_view reason = rewinder.rewind(); !reason.empty()) {
      response_.break_off(reason);
      ::_exit(EXIT_SUCCESS);
    }
    response_.ring().publish({Clock::now() - began_at, rewinder.restored_pages()});
  }

  void sleep() {
    response_.ring().shrink();
    if (!wait_until_readable(channel_, connections_.next_expiry())) close_connections(Clock::now());
  }

  void close_connections(Time expired_by) {
    connections_.close_expired(expired_by);
    if (connections_.take_news()) response_.announce_counts();
  }

  int channel_;
  Response& response_;
  WorkerState state_;
  ConnectionPool connections_;
};

Result<> work(WorkerFds& fds) {
  if (auto watching = die_with_instance(fds.lifeline.borrow()); !watching) return watching;
  auto ring = SharedMapping::map(fds.ring.borrow(), kRingMappingBytes);
  if (!ring) return fail(ring.error());
  fds.ring = Fd{};

  auto state = make_worker_state();
  if (!state) return fail(state.error());

  Response response{fds.channel.borrow(), std::move(*ring)};
  auto connections = ConnectionPool::make(response.ring().connection_counts());
  if (!connections) return fail(connections.error());

  Worker worker{fds.channel.borrow(), response, std::move(*state), std::move(*connections)};
  const Snapshot* snapshot = Snapshot::taken();
  return snapshot != nullptr ? worker.serve_and_rewind(*snapshot) : worker.serve();
}

}  // namespace

void run_worker(WorkerFds fds) {
  const Result<> outcome = work(fds);
  if (!outcome) log::error("worker {}: {}", ::getpid(), outcome.error().message);
  close_persistent_connections();
  ::_exit(outcome ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace velocity
