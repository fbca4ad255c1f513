// One end of a control channel. It never blocks: what the socket does not take waits in a queue
// until its owner, who polls the descriptor, calls flush().
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "core/protocol/control.h"
#include "core/system/packets.h"

namespace velocity {

class Channel {
 public:
  // Room for a report on every worker of the largest pool. A peer that lets more pile up is stuck,
  // and the channel ends.
  static constexpr std::size_t kQueuedMax = 128 * 1024;

  struct Received {
    control::Message message;
    PacketFds fds;
  };

  explicit Channel(Fd socket);

  // What send() puts on the wire.
  static std::string packet_of(const control::Message& message);

  [[nodiscard]] int fd() const { return socket_.borrow(); }
  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }
  [[nodiscard]] Fd release() && { return std::move(socket_); }

  // A failure shows in receive(), as the channel's end.
  void send(const control::Message& message, PacketFds fds = {});
  void flush();

  // Nothing when no message waits. An error ends the channel; its code is EPIPE when the peer
  // has merely gone.
  Result<std::optional<Received>> receive();

 private:
  struct Unsent {
    std::string bytes;
    PacketFds fds;
  };

  void give_up();

  Fd socket_;
  std::deque<Unsent> unsent_;
  bool greeted_ = false;
};

}  // namespace velocity
