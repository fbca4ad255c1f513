// The supervisor's end of the socket on which PHP asks for purges and publishes. Any user can
// connect, and the kernel says who has. An application's cache and hub are only for its own user,
// the owner of its root, the user who started the server, and root.
#pragma once

#include "core/protocol/script_socket.h"
#include "core/purge/message.h"
#include "core/push/publication.h"
#include "instances/supervisor/control/packet_listener.h"
#include "instances/supervisor/lifecycle/server.h"

namespace velocity {

class ScriptSocket {
 public:
  // Of those whose packet has yet to come. One that is turned away tries again.
  static constexpr std::size_t kCallersOfUserMax = 16;

  static Result<Fd> listen();
  ScriptSocket(Server& server, Fd listener);

 private:
  void answer(int socket, const ucred& peer, std::string_view packet) const;
  [[nodiscard]] ScriptAnswer purge(const cache::PurgeMessage& message, uid_t uid) const;
  [[nodiscard]] ScriptAnswer publish(const push::Publication& publication, uid_t uid) const;

  Server& server_;
  PacketListener listener_;
};

}  // namespace velocity
