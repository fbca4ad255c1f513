// Passes purges and records between this server and the others, and keeps track of who is there.
//
// Redis gives all subscribers a channel's messages in one order, and closes a connection rather
// than skip one. So when this server's own heartbeat comes back, it has seen every purge that Redis
// took before. That renews the lease under which its instances keep pages.
#pragma once

#include <set>

#include "instances/cluster/process/local_server.h"
#include "instances/cluster/process/redis_channel.h"
#include "instances/cluster/protocol/peers.h"

namespace velocity::cluster {

class Relay {
 public:
  static constexpr Duration kHeartbeatInterval = std::chrono::seconds{1};
  // For Redis, and for another server.
  static constexpr Duration kSilenceMax = std::chrono::seconds{5};

  Relay(uring::Loop& loop, RedisChannel::Address address, std::uint64_t earlier_processes,
        Configuration configuration);

  void adopt(Configuration configuration) { local_.adopt(std::move(configuration)); }
  // Sends what is left, says goodbye, and stops the loop.
  void leave();

 private:
  void on_open();
  void on_failure(const Error& why);
  void on_message(std::string_view bytes);
  void on_unreadable(Unreadable reason);
  void on_echo(const Envelope& envelope);
  void on_envelope(const Envelope& envelope);
  void carry_out(const Envelope& envelope);

  void recover_from_loss(std::uint64_t server, std::string_view application);
  void announce_soon(std::uint64_t asker);
  void remove_peer(std::uint64_t server);
  void show_peers();

  void tick();
  void send_heartbeat(bool wants_answer);
  void advance();
  void give_up_leaving();

  uring::Loop& loop_;
  const std::string redis_;  // For the log.
  uring::Task advance_;
  LocalServer local_;
  Outbox outbox_;
  Peers peers_{ClusterRow::kOtherServersMax};
  RedisChannel channel_;

  Time opened_at_;
  // When the last heartbeat that came back was sent. It is before `opened_at_` until one has.
  Time confirmed_at_;
  // Those who were there when Redis went away. They may come back a little after this server.
  std::set<std::uint64_t> awaited_;
  std::uint64_t last_asker_ = 0;
  std::string logged_failure_;  // Empty once it has connected again.
  bool has_warned_of_version_ = false;
  bool is_leaving_ = false;

  uring::Timer tick_;
  uring::Timer announce_;
  uring::Timer leave_limit_;
};

}  // namespace velocity::cluster
