// A client's connection as the server sees it, whatever protocol it speaks.
#pragma once

#include <list>
#include <memory>

#include "core/codec/request_checks.h"
#include "instances/server/transport/socket_stream.h"

namespace velocity {

class HttpServer;

inline constexpr Refusal kTooManyConnections{503, "the server has too many connections"};
// Long enough for a request that is already on its way, short enough for a brisk reload.
inline constexpr Duration kDrainingIdleMax = std::chrono::seconds{2};
// How long a client has to close its side after ours.
inline constexpr Duration kLingerMax = std::chrono::seconds{5};

class Connection : protected SocketStream::Owner {
 public:
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  // The server has begun to drain.
  virtual void hurry() = 0;
  // It is idle, and must give up its place at once.
  virtual void evict() = 0;
  // The process is about to exit, whatever is unanswered.
  virtual void close_records() = 0;

 protected:
  // One that is not `admitted` is only there to be told so.
  Connection(HttpServer& server, Fd socket, std::shared_ptr<const tls::Context> tls, bool admitted);
  // Takes over the other's socket, and its place within maxConnections.
  explicit Connection(Connection* predecessor);

  [[nodiscard]] HttpServer& server() const { return server_; }
  [[nodiscard]] SocketStream& socket() const { return *socket_; }
  [[nodiscard]] bool is_admitted() const { return admitted_; }
  // It counts against maxConnections, or among those that are being refused.
  [[nodiscard]] bool has_place() const { return has_place_; }
  [[nodiscard]] Time idle_since() const { return idle_since_; }

  // An idle connection may be evicted.
  void note_idle();
  void note_busy() { idle_link_.unlink(); }

 private:
  friend class HttpServer;

  void on_closed() final;

  HttpServer& server_;
  std::unique_ptr<SocketStream> socket_;
  ListLink<Connection> idle_link_{this};
  std::list<std::unique_ptr<Connection>>::iterator position_;
  Time idle_since_;
  bool admitted_;
  bool has_place_ = true;
};

}  // namespace velocity
