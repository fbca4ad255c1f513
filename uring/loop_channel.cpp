#include "uring/loop_channel.h"

namespace velocity::uring {

LoopChannel::LoopChannel(Loop& loop, Channel channel, OnMessage on_message, OnEnd on_end)
    : loop_{loop},
      channel_{std::move(channel)},
      on_message_{std::move(on_message)},
      on_end_{std::move(on_end)},
      readable_{loop, [this](int, std::string_view) { read(); }},
      writable_{loop, [this](int, std::string_view) {
                  channel_.flush();
                  watch_for_room();
                }} {
  readable_.watch_readable(channel_.fd());
}

LoopChannel::~LoopChannel() {
  readable_.forget();
  writable_.forget();
  Descriptor{loop_, std::move(channel_).release()}.close();
}

void LoopChannel::send(const control::Message& message, PacketFds fds) {
  if (ended_) return;
  channel_.send(message, std::move(fds));
  watch_for_room();
}

void LoopChannel::read() {
  while (!ended_) {
    auto received = channel_.receive();
    if (received && !*received) return;
    if (received) {
      on_message_((*received)->message, (*received)->fds);
      continue;
    }
    ended_ = true;
    readable_.forget();
    writable_.forget();
    on_end_(received.error());
  }
}

void LoopChannel::watch_for_room() {
  if (channel_.has_unsent()) {
    writable_.watch_writable(channel_.fd());
  } else {
    writable_.forget();
  }
}

}  // namespace velocity::uring
