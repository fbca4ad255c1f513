// The worker's own hold on a connection to a database, with its TLS state. Nothing here blocks but
// a ReplyReader.
#pragma once

#include <optional>

#include "core/base/units.h"
#include "tls/client_records.h"

namespace velocity {

// Neither blocks nor raises SIGPIPE.
class SocketTransport final : public tls::Transport {
 public:
  explicit SocketTransport(int socket) : socket_{socket} {}

  ssize_t receive(std::span<char> room) override;
  ssize_t send(std::string_view bytes) override;

 private:
  int socket_;
};

class ServerSocket {
 public:
  explicit ServerSocket(int number) : number_{number} {}

  // Makes this socket's number a copy of the driver's descriptor. With TLS, `ssl` must have been
  // followed, and is of no more use to the driver after a success.
  [[nodiscard]] bool take_over(int socket, ssl_st* ssl);
  [[nodiscard]] bool is_taken_over() const { return is_taken_over_; }

  [[nodiscard]] int number() const { return number_; }
  // Null without TLS.
  [[nodiscard]] tls::ClientRecords* tls() { return tls_ ? &*tls_ : nullptr; }

  // As recv() and send() on a socket that does not block.
  ssize_t receive(std::span<char> room);
  ssize_t send(std::string_view text);
  // For a few short commands, which an idle socket has room for.
  [[nodiscard]] bool send_all(std::string_view text);

  // Whether the server has neither hung up nor sent anything more.
  [[nodiscard]] bool is_quiet();
  // Spares the server's log a complaint about a client that vanished.
  void say_goodbye(std::string_view command);

 private:
  int number_;
  bool is_taken_over_ = false;
  std::optional<tls::ClientRecords> tls_;
};

// Reads the short replies to the worker's own commands.
class ReplyReader {
 public:
  ReplyReader(ServerSocket& socket, Time deadline) : socket_{socket}, deadline_{deadline} {}

  // Valid until the next call. Nothing after a failure, the deadline, or for too many bytes.
  std::optional<std::string_view> take(std::size_t bytes);
  [[nodiscard]] bool has_leftovers() const { return !held_.empty(); }

 private:
  ServerSocket& socket_;
  Time deadline_;
  std::string_view held_;
  std::array<char, 16 * kKiB> buffer_;
};

}  // namespace velocity
