#include "core/protocol/channel.h"

#include <sys/socket.h>

#include <vector>

namespace velocity {
namespace {

// On the wire: the alternative's index in one byte, then its bytes.
std::string encode(const control::Message& message) {
  std::string bytes(1, static_cast<char>(message.index()));
  std::visit(
      [&]<class Body>(const Body& body) {
        if constexpr (!std::is_empty_v<Body>) bytes += bytes_of(body);
      },
      message);
  return bytes;
}

template <std::size_t kIndex = 0>
std::optional<control::Message> decode(std::size_t index, std::string_view bytes) {
  if constexpr (kIndex == std::variant_size_v<control::Message>) {
    return std::nullopt;
  } else {
    if (index != kIndex) return decode<kIndex + 1>(index, bytes);
    using Body = std::variant_alternative_t<kIndex, control::Message>;
    if (bytes.size() != (std::is_empty_v<Body> ? 0 : sizeof(Body))) return std::nullopt;
    Body body{};
    bytes.copy(reinterpret_cast<char*>(&body), bytes.size());
    return body;
  }
}

}  // namespace

Channel::Channel(Fd socket) : socket_{std::move(socket)} { send(control::Hello{}); }

std::string Channel::packet_of(const control::Message& message) { return encode(message); }

void Channel::send(const control::Message& message, PacketFds fds) {
  if (unsent_.size() == kQueuedMax) return give_up();
  unsent_.push_back({encode(message), std::move(fds)});
  if (unsent_.size() == 1) flush();
}

void Channel::flush() {
  for (; !unsent_.empty(); unsent_.pop_front()) {
    std::vector<int> fds;
    for (const Fd& passed : unsent_.front().fds) {
      if (passed) fds.push_back(passed.borrow());
    }
    if (send_packet(fd(), unsent_.front().bytes, fds, MSG_DONTWAIT) >= 0) continue;
    if (errno != EAGAIN) give_up();
    return;
  }
}

// What the peer has already sent can still be read, and may say why it went.
void Channel::give_up() {
  unsent_.clear();
  ::shutdown(fd(), SHUT_RDWR);
}

Result<std::optional<Channel::Received>> Channel::receive() {
  for (;;) {
    std::array<char, sizeof(control::Message)> buffer;
    PacketFds fds;
    const ssize_t got = receive_packet(fd(), buffer, fds, MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN) return std::nullopt;
    // Reported once, ahead of the peer's last messages, when it left some of ours unread.
    if (got < 0 && errno == ECONNRESET) continue;
    if (got < 0) return fail_errno("cannot read a channel");
    if (got == 0) return fail(Error{"the channel was closed", EPIPE});

    const std::string_view packet{buffer.data(), static_cast<std::size_t>(got)};
    const auto message = decode(static_cast<unsigned char>(packet[0]), packet.substr(1));
    if (!message) return fail("a malformed message arrived");
    if (greeted_) return Received{*message, std::move(fds)};

    const auto* hello = std::get_if<control::Hello>(&*message);
    if (hello == nullptr || hello->version != protocol_version()) {
      return fail(
          "the installed program is of another version than the running server; restart the "
          "server");
    }
    greeted_ = true;
  }
}

}  // namespace velocity
