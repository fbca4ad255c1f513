// The subscribers of one space in one instance, and the event stream of each.
#pragma once

#include <random>

#include "instances/server/mercure/history.h"
#include "instances/server/mercure/token.h"
#include "instances/server/mercure/topic_index.h"
#include "instances/server/push/hub.h"
#include "uring/owning_list.h"

namespace velocity::mercure {

class EventStreams;

// What a subscriber has asked for, and may have.
struct Interest {
  std::vector<TopicSelector> topics;
  Claims claims;  // Empty for an anonymous one.

  // About how much memory a stream takes for it.
  [[nodiscard]] std::size_t bytes() const;
};

// It first replays from the log by itself, as fast as its client reads. Once it has come as far as
// the hub it is live, and gets each update as the hub reads it.
class EventStream final : public uring::Owned<EventStream>,
                          private Responder,
                          private push::Subscriber {
 public:
  // The response has started.
  EventStream(EventStreams& owner, Exchange& exchange, Interest interest, Start start);

  // For an update that one of its selectors matches. True if it is to be sent, which is so once.
  bool claims(push::Position position, const push::Record& record, const push::Message& update);
  // False if it has been dropped instead.
  bool send(const push::SharedBytes& text);
  void on_lapped();

 private:
  enum class State : std::uint8_t {
    kSeeking,  // It replays, and has not promised where it begins, so it may skip what has gone.
    kReplaying,
    kLive,
    kEnded,
  };

  void on_abort() override { end(); }
  void on_output_drained() override { replay(); }
  void on_draining() override { send_away(); }
  [[nodiscard]] Exchange& client() const override { return client_; }
  void on_heartbeat() override;
  void on_dropped() override;

  [[nodiscard]] std::span<TopicIndex::Subscription> subscriptions() const {
    return {subscriptions_.get(), subscription_count_};
  }
  [[nodiscard]] bool wants(const push::Message& update) const;
  [[nodiscard]] bool may_have(const push::Record& record, const push::Message& update) const;
  void replay();
  void send_away();
  void drop_for_loss();
  void end();

  EventStreams& owner_;
  Exchange& client_;
  State state_;
  push::Position next_;  // It is done with all before.
  std::size_t subscription_count_;
  std::unique_ptr<TopicIndex::Subscription[]> subscriptions_;
  std::vector<TopicSelector> private_topics_;
  std::unique_ptr<Cursor> had_;
  uring::Task replaying_;
  uring::Timer expiry_;
};

class EventStreams {
 public:
  EventStreams(push::Hub& hub, std::uint64_t space);

  [[nodiscard]] History& history() { return history_; }
  [[nodiscard]] const TopicIndex& index() const { return index_; }
  void open(Exchange& exchange, Interest interest, Start start);
  // As for a push::Face.
  void on_record(const push::Record& record);
  void on_lapped();

 private:
  friend class EventStream;

  push::Hub& hub_;
  History history_;
  TopicIndex index_;
  uring::OwningList<EventStream> streams_;
  std::shared_ptr<const FileContent> comment_;
  std::minstd_rand random_;
  // Kept between uses only for their capacity.
  std::vector<EventStream*> found_;
  std::string buffer_;
};

}  // namespace velocity::mercure
