#include "php/connections/protocols/server_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/system/poll.h"

namespace velocity {

ssize_t SocketTransport::receive(std::span<char> room) {
  return ::recv(socket_, room.data(), room.size(), MSG_DONTWAIT);
}

ssize_t SocketTransport::send(std::string_view bytes) {
  return ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool ServerSocket::take_over(int socket, ssl_st* ssl) {
  if (::dup3(socket, number_, O_CLOEXEC) < 0) return false;
  if (ssl != nullptr) {
    const std::optional<tls::ClientKeys> keys = tls::take_client_keys(*ssl);
    if (!keys) return false;
    tls_.emplace(*keys);
  }
  is_taken_over_ = true;
  return true;
}

ssize_t ServerSocket::receive(std::span<char> room) {
  SocketTransport transport{number_};
  return tls_ ? tls_->read(transport, room) : transport.receive(room);
}

ssize_t ServerSocket::send(std::string_view text) {
  SocketTransport transport{number_};
  return tls_ ? tls_->write(transport, text) : transport.send(text);
}

bool ServerSocket::send_all(std::string_view text) {
  return (!tls_ || tls_->is_at_rest()) && send(text) == std::ssize(text);
}

bool ServerSocket::is_quiet() {
  char byte = 0;
  return receive({&byte, 1}) < 0 && errno == EAGAIN && (!tls_ || tls_->is_at_rest());
}

void ServerSocket::say_goodbye(std::string_view command) {
  if (!command.empty() && !send_all(command)) return;
  SocketTransport transport{number_};
  if (tls_) tls_->send_close_notify(transport);
}

std::optional<std::string_view> ReplyReader::take(std::size_t bytes) {
  if (bytes > buffer_.size()) return std::nullopt;
  while (held_.size() < bytes) {
    if (!held_.empty()) std::memmove(buffer_.data(), held_.data(), held_.size());
    const ssize_t got = socket_.receive(std::span{buffer_}.subspan(held_.size()));
    if (got == 0) return std::nullopt;
    if (got < 0 && (errno != EAGAIN || !wait_until_readable(socket_.number(), deadline_))) {
      return std::nullopt;
    }
    held_ = {buffer_.data(), held_.size() + std::max<ssize_t>(got, 0)};
  }
  const std::string_view taken = held_.substr(0, bytes);
  held_.remove_prefix(bytes);
  return taken;
}

}  // namespace velocity
