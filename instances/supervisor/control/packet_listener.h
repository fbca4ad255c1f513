// Accepts callers on a SOCK_SEQPACKET socket, and waits for the one packet that each has to send.
#pragma once

#include <sys/socket.h>

#include <functional>
#include <list>

#include "core/base/backoff.h"
#include "uring/loop.h"

namespace velocity {

class PacketListener {
 public:
  // Beyond this many whose packet has yet to come, the one that has waited longest is dropped.
  static constexpr std::size_t kWaitingMax = 256;

  struct Options {
    std::size_t packet_bytes_max = 0;
    std::size_t waiting_of_user_max = 0;
    Duration patience{};
    // A packet that is too long comes as an empty one. The socket is closed after either call.
    std::function<void(int socket, const ucred& peer, std::string_view packet)> on_packet;
    std::function<void(int socket)> on_too_many;
  };

  PacketListener(uring::Loop& loop, Fd listener, Options options);

 private:
  struct Waiter {
    Waiter(PacketListener& owner, Fd accepted, const ucred& caller);

    ucred peer;
    uring::Descriptor socket;
    uring::Operation readable;
    uring::Timer limit;
    bool done = false;
  };

  void admit(int result);
  // False if the packet has yet to come.
  bool hear(int socket, const ucred& peer);
  void dismiss(Waiter& waiter);

  uring::Loop& loop_;
  Options options_;
  uring::Descriptor listener_;
  uring::Operation accepting_;
  Backoff accept_backoff_{Backoff::kShortage};
  uring::Timer accept_again_;
  std::list<Waiter> waiters_;
  uring::Task sweep_;
  std::string packet_;  // Kept between callers only for its capacity.
};

}  // namespace velocity
