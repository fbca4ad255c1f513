// The supervisor's end of the socket on which PHP asks for purges. Any user can connect, and the
// kernel says who has. An application's cache is purged only for its own user, the owner of its
// root, the user who started the server, and root.
#pragma once

#include <list>

#include "core/base/backoff.h"
#include "core/purge/message.h"
#include "instances/supervisor/lifecycle/server.h"

namespace velocity {

class PurgeSocket {
 public:
  // Of those whose packet has yet to come. Users that no application has count as one.
  static constexpr std::size_t kCallersOfUserMax = 16;

  static Result<Fd> listen();
  PurgeSocket(Server& server, Fd listener);

 private:
  struct Caller {
    Caller(PurgeSocket& owner, Fd accepted, uid_t user);

    uid_t uid;
    uring::Descriptor socket;
    uring::Operation readable;
    uring::Timer limit;
    bool done = false;
  };

  void admit(int result);
  // False if the packet has yet to come.
  bool answer(int socket, uid_t uid);
  void dismiss(Caller& caller);
  [[nodiscard]] cache::PurgeAnswer carry_out(const cache::PurgeMessage& message, uid_t uid) const;

  Server& server_;
  uring::Descriptor listener_;
  uring::Operation accepting_;
  Backoff accept_backoff_{Backoff::kShortage};
  uring::Timer accept_again_;
  std::list<Caller> callers_;
  uring::Task sweep_;
  std::string packet_;  // Kept between callers only for its capacity.
};

}  // namespace velocity
