#include "instances/supervisor/control/packet_listener.h"

#include <algorithm>

namespace velocity {

PacketListener::PacketListener(uring::Loop& loop, Fd listener, Options options)
    : loop_{loop},
      options_{std::move(options)},
      listener_{loop, std::move(listener)},
      accepting_{loop, [this](int result, std::string_view) { admit(result); }},
      accept_again_{loop, [this] { accepting_.accept(listener_.borrow()); }},
      sweep_{loop, [this] { std::erase_if(waiters_, std::mem_fn(&Waiter::done)); }} {
  accepting_.accept(listener_.borrow());
}

PacketListener::Waiter::Waiter(PacketListener& owner, Fd accepted, const ucred& caller)
    : peer{caller},
      socket{owner.loop_, std::move(accepted)},
      readable{owner.loop_,
               [this, &owner](int, std::string_view) {
                 if (!done && owner.hear(socket.borrow(), peer)) owner.dismiss(*this);
               }},
      limit{owner.loop_, [this, &owner] { owner.dismiss(*this); }} {
  readable.watch_readable(socket.borrow());
  limit.set_in(owner.options_.patience);
}

void PacketListener::admit(int result) {
  if (result < 0) return accept_again_.set_in(accept_backoff_.next(Clock::now()));
  Fd accepted{result};
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(result, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || hear(result, peer))
    return;

  const auto of_user = static_cast<std::size_t>(std::ranges::count_if(
      waiters_, [&](const Waiter& other) { return !other.done && other.peer.uid == peer.uid; }));
  if (of_user >= options_.waiting_of_user_max) {
    if (options_.on_too_many) options_.on_too_many(result);
    return;
  }
  if (waiters_.size() >= kWaitingMax) waiters_.pop_front();
  waiters_.emplace_back(*this, std::move(accepted), peer);
}

bool PacketListener::hear(int socket, const ucred& peer) {
  packet_.resize(options_.packet_bytes_max);
  const ssize_t size = ::recv(socket, packet_.data(), packet_.size(), MSG_DONTWAIT | MSG_TRUNC);
  if (size <= 0) return size == 0 || errno != EAGAIN;
  const auto bytes = static_cast<std::size_t>(size);
  options_.on_packet(socket, peer, {packet_.data(), bytes <= packet_.size() ? bytes : 0});
  return true;
}

void PacketListener::dismiss(Waiter& waiter) {
  waiter.done = true;
  sweep_.schedule();
}

}  // namespace velocity
