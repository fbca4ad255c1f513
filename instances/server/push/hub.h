// One application's hub in one instance: its end of the shared logs, and what the subscribers of
// both faces have in common. It belongs to the instance's one thread, and lives until that exits.
#pragma once

#include <map>
#include <memory>

#include "core/base/log.h"
#include "core/push/log.h"
#include "core/push/message.h"
#include "instances/server/push/budget.h"
#include "instances/server/push/face.h"
#include "instances/shared/scoreboard/applications.h"
#include "uring/loop.h"

namespace velocity {
struct ClusterRow;
class Scoreboard;
}  // namespace velocity

namespace velocity::push {

class Hub {
 public:
  // Why a message was not published.
  struct Refusal {
    int status;  // 400, 413, 429 or 503.
    std::string cause;
  };

  // The application must have logs. `label` is its name for the error log.
  Hub(uring::Loop& loop, Budget& budget, const Scoreboard& shared, std::uint32_t application,
      ApplicationCell& cell, std::string_view label, Duration heartbeat_interval);
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;

  [[nodiscard]] uring::Loop& loop() const { return loop_; }
  [[nodiscard]] const Origin& origin() const { return origin_; }  // This instance.
  // Those that read the log now: this one, its siblings and any that drain. A kOriginGone follows
  // the end of each.
  [[nodiscard]] std::vector<Origin> local_instances() const;
  // Whether there may be instances on other servers.
  [[nodiscard]] bool has_cluster() const;
  // Whether records wait for a Redis that is there, and takes them more slowly than they come.
  [[nodiscard]] bool is_cluster_behind() const;
  [[nodiscard]] Duration heartbeat_interval() const { return heartbeat_interval_; }

  // The logs. No face hears of a record within the call that appends it.

  // Within the limits of size and rate. Nothing means that it has been published.
  [[nodiscard]] std::optional<Refusal> publish(Kind kind, std::uint64_t space,
                                               const Message& message);
  // For what is no message, of at most kRecordBytesMax. No rate holds for it. A failure is logged.
  bool append(Kind kind, std::uint64_t space, std::string_view bytes = {});
  // Hands the faces what has been appended so far, unless much of what they had last is still to be
  // sent. Within Face::on_record() it does nothing.
  void catch_up();
  // Mercure's log.
  [[nodiscard]] const Log& history() const { return logs_.mercure; }
  // That of its first record that the faces have not had. Within on_record(), of the one after it.
  [[nodiscard]] Position history_position() const { return readers_.front().position; }

  // Subscribers.

  void add(Subscriber& subscriber);
  // Before it is destroyed. A second call does nothing.
  void remove(Subscriber& subscriber);
  // Whether a connection's subscriptions may take that much memory in all. Null stands for a new
  // one. A refusal is counted and logged.
  [[nodiscard]] bool admit_subscriptions(const Subscriber* subscriber, std::size_t bytes);
  // Not more than has been admitted.
  void set_subscription_bytes(Subscriber& subscriber, std::size_t bytes) {
    budget_.set_subscription_bytes(subscriber, bytes);
  }
  // False if it has been dropped for its backlog instead.
  bool send(Subscriber& subscriber, const SharedBytes& bytes);
  // Ends the response of one that is being removed, after its backlog if there is room for that.
  void finish(const Subscriber& subscriber, Exchange& client) const;
  [[nodiscard]] bool is_short_of_memory() const { return budget_.is_tight(); }
  // For a Budget.
  static void drop_for_memory(Subscriber& subscriber);
  void count_deliveries(std::uint64_t count) {
    cell_.push_delivered.add(count);
    batch_.deliveries += count;
  }
  // Counts and logs that a subscriber is closed because it would miss messages. `cause` completes
  // "a subscriber is dropped, because".
  void count_drop(std::string_view cause);
  // Likewise for "a subscription is refused, because".
  void count_refusal(std::string_view cause);

  // For the instance.

  [[nodiscard]] bool has_face(PushFace protocol, std::uint64_t space) const {
    return faces_.contains({protocol, space});
  }
  void add_face(PushFace protocol, std::uint64_t space, std::unique_ptr<Face> face);
  void handle(Exchange& exchange, const PushSettings& settings, PushFace protocol,
              std::string_view path);

 private:
  // What has been read since the messages before it were sent.
  struct Batch {
    std::size_t records = 0;
    std::size_t bytes = 0;
    std::uint64_t deliveries = 0;
    Time read_at;  // When its last record was.
  };

  struct Reader {
    PushFace protocol;
    const Log& log;
    Position position;
  };

  [[nodiscard]] bool is_batch_full() const;
  bool is_batch_sent();
  // False at the end of its log.
  bool read_next(Reader& reader);
  void dispatch(PushFace protocol, const Record& record);
  void recover_from_lap(Reader& reader);
  void send_heartbeats();

  uring::Loop& loop_;
  Budget& budget_;
  Logs& logs_;
  Origin origin_;
  const ClusterRow& cluster_;
  ApplicationCell& cell_;
  std::string_view label_;
  std::map<std::pair<PushFace, std::uint64_t>, std::unique_ptr<Face>> faces_;

  std::array<Reader, Logs::kCount> readers_;  // Mercure's first.
  bool is_reading_ = false;
  std::string buffer_;  // Kept between records only for its capacity.
  uring::Task waking_;
  Batch batch_;
  bool awaits_turn_ = false;           // The next batch does, so that other work goes on.
  IntrusiveList<Subscriber> sending_;  // Those that had kept up, and may not have it all yet.
  uring::Task next_batch_;

  IntrusiveList<Subscriber> subscribers_;  // By the time of their next heartbeat.
  Duration heartbeat_interval_;
  uring::Timer heartbeat_;

  velocity::log::Throttle drop_lines_;
  velocity::log::Throttle refusal_lines_;
  velocity::log::Throttle failure_lines_;
};

}  // namespace velocity::push
