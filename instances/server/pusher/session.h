// One client's WebSocket, from the 101 on, and the owner of all those of a space.
#pragma once

#include <map>

#include "core/pusher/commands.h"
#include "core/pusher/events.h"
#include "instances/server/pusher/channels.h"
#include "uring/owning_list.h"

namespace velocity::pusher {

class Sessions;

class Session final : public uring::Owned<Session>, Responder, push::Subscriber {
 public:
  // The exchange has been admitted as a subscriber, and has started its 101.
  Session(Sessions& owner, Channels& channels, const PusherSettings& settings, Exchange& exchange,
          std::string socket_id, unsigned protocol_version);

  [[nodiscard]] std::string_view socket_id() const { return socket_id_; }
  // Whether it has signed in as that user, or is that user on a presence channel.
  [[nodiscard]] bool belongs_to(std::string_view user_id) const;

  // These do nothing once it has ended. False then, and if it is dropped for its backlog.
  bool send(const SharedFrame& frame);
  void send(std::string frame) { send(share_frame(std::move(frame))); }
  void close(const Closure& closure) {
    close_with_frame(events::closing(closure, protocol_version_));
  }

 private:
  friend class Sessions;

  void on_input(std::string_view bytes) override;
  void on_input_end() override;
  void on_abort() override;
  void on_draining() override;
  [[nodiscard]] Exchange& client() const override { return *client_; }
  void on_heartbeat() override;
  void on_dropped() override { end().cut(); }

  void receive(const Received& received);
  void obey(const Ping& ping);
  void obey(const Pong& /*pong*/) {}
  void obey(const Subscribe& command);
  void obey(const Unsubscribe& command);
  void obey(const SignIn& command);
  void obey(const ClientEvent& event);

  struct Denial {
    int status;
    std::string message;
  };
  // Whom it subscribes as. The id is empty but on a presence channel.
  [[nodiscard]] tl::expected<User, Denial> authorize(const Subscribe& command) const;
  [[nodiscard]] std::optional<Denial> check_rate(const User& user);
  [[nodiscard]] std::optional<Denial> check_room(std::string_view channel, const User& user) const;
  void count_subscriptions();
  void deny(std::string_view channel, const Denial& denial);

  void close_with_frame(std::string_view frame);
  // Returns the client, for the caller to finish or cut.
  Exchange& end();

  Exchange* client_;  // Null once it has ended.
  std::string socket_id_;
  Sessions& owner_;
  Channels& channels_;
  const PusherSettings& settings_;
  FrameReader reader_;
  std::map<std::string_view, Subscription> subscriptions_;  // By their channels' own names.
  std::unique_ptr<User> user_;                              // Once it has signed in.
  TokenBucket messages_;
  TokenBucket subscribing_;
  TokenBucket joining_;
  TokenBucket client_events_;
  unsigned unanswered_pings_ = 0;
  unsigned protocol_version_;
  ListLink<Session> ended_link_{this};
};

class Sessions {
 public:
  explicit Sessions(Channels& channels) : channels_{channels} {}

  void open(const PusherSettings& settings, Exchange& exchange, std::string socket_id,
            unsigned protocol_version) {
    all_.emplace(*this, channels_, settings, exchange, std::move(socket_id), protocol_version);
  }
  void terminate(std::string_view user_id);
  // Closes those that have subscriptions, since they may have missed messages.
  void drop_subscribers();

 private:
  friend class Session;

  // A session may end in the midst of a delivery, so it leaves its channels afterwards.
  void note_ended(Session& session);
  void sweep();

  Channels& channels_;
  IntrusiveList<Session> ended_;
  uring::OwningList<Session> all_{channels_.hub().loop()};
  uring::Task sweeping_{channels_.hub().loop(), [this] { sweep(); }};
};

}  // namespace velocity::pusher
