// A space's channels in this instance: who subscribes here, and what is sent to them.
#pragma once

#include <map>

#include "instances/server/pusher/event_cache.h"
#include "instances/server/pusher/replica.h"

namespace velocity::pusher {

class Session;
struct Subscription;

// One that has subscriptions in this instance.
struct LocalChannel {
  std::string_view name;
  IntrusiveList<Subscription> subscribers;  // Those that have been confirmed.
  std::size_t subscriptions = 0;
  SharedFrame confirmation;  // Of a presence channel, until its members change.
};

// Its session owns it.
struct Subscription {
  Subscription(Session& owner, LocalChannel& to, std::string user)
      : session{owner}, channel{to}, user_id{std::move(user)} {}

  ListLink<Subscription> link{this};
  Session& session;
  LocalChannel& channel;
  std::string user_id;  // Empty but on a presence channel.
};

class Channels {
 public:
  // `on_informed` is as for a Replica.
  Channels(push::Hub& hub, std::uint64_t space, std::function<void()> on_informed);

  [[nodiscard]] push::Hub& hub() const { return hub_; }
  [[nodiscard]] Replica& replica() { return replica_; }
  [[nodiscard]] EventCache& cache() { return cache_; }

  // For a subscription, which must then be passed to join().
  LocalChannel& open(std::string_view name);
  // Also confirms it. On a presence channel that waits until the members are known.
  void join(Subscription& subscription, const User& user);
  // For a client that subscribes a second time.
  void confirm(Subscription& subscription);
  // Its channel may be destroyed.
  void leave(Subscription& subscription);

  // False beyond the instance's rate.
  [[nodiscard]] bool publish_client_event(const push::Message& message, unsigned tokens);
  // One from the log.
  void deliver(const push::Message& message);

 private:
  void on_member_change(const MemberChange& change);
  void send_to_all(const LocalChannel& channel, const SharedFrame& frame,
                   std::string_view except_socket = {});

  push::Hub& hub_;
  std::uint64_t space_;
  std::map<std::string, LocalChannel, std::less<>> channels_;
  IntrusiveList<Subscription> unconfirmed_;
  Replica replica_;
  EventCache cache_;
  TokenBucket client_events_;
};

}  // namespace velocity::pusher
