// A control channel that a loop drives.
#pragma once

#include <functional>

#include "core/protocol/channel.h"
#include "uring/loop.h"

namespace velocity::uring {

// Neither callback may destroy it. After `on_end` it is silent, and drops what is sent.
class LoopChannel {
 public:
  using OnMessage = std::function<void(const control::Message&, PacketFds&)>;
  using OnEnd = std::function<void(const Error&)>;

  LoopChannel(Loop& loop, Fd socket, OnMessage on_message, OnEnd on_end)
      : LoopChannel{loop, Channel{std::move(socket)}, std::move(on_message), std::move(on_end)} {}
  LoopChannel(Loop& loop, Channel channel, OnMessage on_message, OnEnd on_end);
  ~LoopChannel();

  void send(const control::Message& message, PacketFds fds = {});
  // Delivers what has arrived, now: a process's last words count before its exit does.
  void read();

  [[nodiscard]] bool ended() const { return ended_; }

 private:
  void watch_for_room();

  Loop& loop_;
  Channel channel_;
  OnMessage on_message_;
  OnEnd on_end_;
  Operation readable_;
  Operation writable_;
  bool ended_ = false;
};

}  // namespace velocity::uring
