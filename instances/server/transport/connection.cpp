#include "instances/server/transport/connection.h"

#include "instances/server/transport/http_server.h"

namespace velocity {

Connection::Connection(HttpServer& server, Fd socket, std::shared_ptr<const tls::Context> tls,
                       bool admitted)
    : server_{server},
      socket_{std::make_unique<SocketStream>(server.services(), std::move(socket), std::move(tls),
                                             static_cast<Owner&>(*this))},
      idle_since_{server.now()},
      admitted_{admitted} {}

Connection::Connection(Connection* predecessor)
    : server_{predecessor->server_},
      socket_{std::move(predecessor->socket_)},
      idle_since_{predecessor->idle_since_},
      admitted_{predecessor->admitted_} {
  socket_->set_owner(*this);
}

void Connection::note_idle() {
  idle_since_ = server_.now();
  if (admitted_) server_.note_idle(*this);
}

void Connection::on_closed() { server_.note_closed(*this); }

}  // namespace velocity
