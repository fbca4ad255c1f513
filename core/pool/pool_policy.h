// Which worker serves which request, and when workers come and go. It has no socket and no clock.
//
// Events only change the state. All that follows from them happens in advance(), which the owner
// calls after any event and at the time that it returned. Actions may report events in turn.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "core/base/backoff.h"
#include "core/base/intrusive_list.h"
#include "core/base/units.h"

namespace velocity {

// But for `size`, 0 lifts a limit.
struct PoolLimits {
  unsigned size = 0;
  unsigned spare = 0;  // Above 0, the pool is dynamic.
  Duration idle_timeout{};
  std::uint64_t requests_max = 0;  // For each worker.
  // Above 0, a worker serves on beyond requests_max until it is this old and has a successor.
  Duration lifetime_min{};
  unsigned pending_max = 0;
  Duration queue_timeout{};
  Duration start_timeout = std::chrono::seconds{5};
};

class PooledRequest {
 public:
  explicit PooledRequest(bool is_safe) : is_safe_{is_safe}, may_repeat_{is_safe} {}

  [[nodiscard]] Time queued_at() const { return queued_at_; }

 private:
  friend class PoolPolicy;

  // Each has a queue. All but the last are detached: their clients have left.
  enum Priority : std::uint8_t {
    kUnwanted,  // Its client waited and gave up, and its method changes nothing.
    kGivenUp,   // Likewise, but it may change something. WordPress's cron waits for a second.
    kHungUp,    // Its client never meant to wait.
    kAwaited,
  };

  ListLink<PooledRequest> link_{this};
  Time queued_at_;
  Priority priority_ = kAwaited;
  std::uint8_t failed_handovers_ = 0;
  bool is_safe_;
  bool may_repeat_;
};

class PooledWorker {
 public:
  enum class State : std::uint8_t { kStarting, kIdle, kBusy, kGone };

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] std::uint64_t requests() const { return requests_; }

 private:
  friend class PoolPolicy;

  ListLink<PooledWorker> link_{this};
  ListLink<PooledWorker> relief_link_{this};
  Time since_;
  Time ready_at_;
  std::uint64_t requests_ = 0;
  State state_ = State::kGone;
  bool leaving_ = false;  // It takes no further request, and its place is already free.
  bool recycled_ = false;
  bool has_served_enough_ = false;
  bool serves_detached_ = false;
};

class PoolPolicy {
 public:
  // Descriptors in transit count against the user's limit.
  static constexpr unsigned kStartingMax = 16;
  static constexpr unsigned kRequeuesMax = 3;
  static constexpr unsigned kBatchMax = 7;
  static constexpr unsigned kUnwantedMax = 32;
  static constexpr Duration kHangUpMax = std::chrono::milliseconds{250};
  // A worker that has idled for this long need not be kept for clients.
  static constexpr Duration kUnneededAfter = std::chrono::seconds{5};
  static constexpr Duration kHalfClosedMax = std::chrono::seconds{1};
  static constexpr Duration kRenewalIntervalMin = std::chrono::minutes{1};

  enum class Dismissal { kServedEnough, kIdle, kOutdated, kRecycled, kSurplus, kLate };
  enum class Refusal { kQueueFull, kQueueTimeout, kShed, kWorkerLost };
  enum class Renewal { kZygoteStuck, kAllTimedOut };

  class Actions {
   public:
    virtual PooledWorker* spawn() = 0;  // Null on failure.
    virtual void assign(PooledWorker& worker, PooledRequest& request) = 0;
    // After these two, the policy has forgotten the worker or the request.
    virtual void dismiss(PooledWorker& worker, Dismissal why) = 0;
    virtual void refuse(PooledRequest& request, Refusal why) = 0;
    virtual void renew_generation(Renewal why) = 0;
    // Lets go of its client. False when the request cannot be kept without.
    [[nodiscard]] virtual bool detach(PooledRequest& request) = 0;
    [[nodiscard]] virtual Time half_closed_at(const PooledRequest& request) const = 0;

   protected:
    ~Actions() = default;
  };

  PoolPolicy(const PoolLimits& limits, Actions& actions) : limits_{limits}, actions_{actions} {}

  void enqueue(PooledRequest& request, Time now);
  void withdraw(PooledRequest& request);
  // It has been detached before it ran, and still will if the pool can keep up.
  void on_client_left(PooledRequest& request, Time left_at);
  // Its worker was lost before it began to answer. Either requeues or refuses it.
  void retry(PooledRequest& request, bool may_have_run);

  // How many more requests may be sent behind the one that a worker has just been assigned: its
  // share of a queue that the whole pool cannot take at once.
  [[nodiscard]] unsigned batch_share(const PooledWorker& worker) const;
  // Whether the next request may wait behind a script that has answered and is about to end.
  [[nodiscard]] bool may_send_ahead(const PooledWorker& worker) const;
  // The first request whose client still waits, or null.
  PooledRequest* next_request(Time now);
  // Returns a withdrawn request that has not run to the front.
  void put_back(PooledRequest& request);

  void on_ready(PooledWorker& worker, Time now);
  // It has gone on to the next request of its batch.
  void on_continued(PooledWorker& worker, Time now);
  void on_finished(PooledWorker& worker, Time now);
  void on_timed_out(PooledWorker& worker);
  void on_lost(PooledWorker& worker, Time now);

  // Replaces a worker, at once or after its request.
  void outdate(PooledWorker& worker);
  void outdate_all();
  // Replaces a worker once a successor is ready, a few at a time, so that the pool never runs
  // short.
  void recycle(PooledWorker& worker);
  void set_can_spawn(bool can_spawn) {
    can_spawn_ = can_spawn;
    has_lost_spawning_ = !can_spawn;
  }
  void resize(unsigned size) { limits_.size = size; }
  // The pool shrinks to nothing once no request waits.
  void stop() { size_at_stop_ = size_at_stop_.value_or(limits_.size); }
  void resume() { limits_.size = std::exchange(size_at_stop_, {}).value_or(limits_.size); }

  [[nodiscard]] Time advance(Time now);

  [[nodiscard]] const PoolLimits& limits() const { return limits_; }
  [[nodiscard]] unsigned starting() const { return starting_.count; }
  [[nodiscard]] unsigned idle() const { return idle_.count; }
  [[nodiscard]] unsigned busy() const { return busy_.count; }
  [[nodiscard]] unsigned pending() const { return awaited() + detached(); }
  [[nodiscard]] unsigned awaited() const { return queues_.back().count; }
  [[nodiscard]] bool stops() const { return size_at_stop_.has_value(); }
  [[nodiscard]] bool is_filled() const { return starting() == 0 && staying() >= wanted(); }

 private:
  struct Group {
    IntrusiveList<PooledWorker> workers;  // The newest first.
    unsigned count = 0;
  };

  struct Queue {
    IntrusiveList<PooledRequest> requests;
    unsigned count = 0;
  };

  [[nodiscard]] unsigned detached() const;
  [[nodiscard]] unsigned detached_share() const;
  [[nodiscard]] unsigned staying() const { return starting() + idle() + busy() - leaving_; }
  [[nodiscard]] unsigned wanted() const;
  [[nodiscard]] unsigned reliefs() const;
  [[nodiscard]] bool has_exact_request_limit() const { return limits_.lifetime_min == Duration{}; }
  Group& group_of(const PooledWorker& worker);
  void enter(PooledWorker& worker, PooledWorker::State state, Time now);
  void remove(PooledWorker& worker);
  void leave_group(PooledWorker& worker);
  void dismiss(PooledWorker& worker, Dismissal why);
  void refuse(PooledRequest& request, Refusal why);
  void push_back(PooledRequest& request);
  bool detach_if_abandoned(PooledRequest& request, Time now);
  PooledRequest* choose_request(Time now);

  void count_request(PooledWorker& worker, Time now);
  void end_wait_for_relief(PooledWorker& worker);
  void relieve();
  void dismiss_spent();
  void assign_requests(Time now);
  void employ_unneeded(Time now);
  void assign(PooledWorker& worker, PooledRequest& request, Time now);
  void follow_stop();
  void shed();
  void sweep(Time now);
  Time prune_queue(Time now);
  Time shrink(Time now);
  Time watch_starts(Time now);
  Time grow(Time now);

  PoolLimits limits_;
  Actions& actions_;
  Group starting_;
  Group idle_;
  Group busy_;
  IntrusiveList<PooledWorker> spent_;  // Gone, and yet to be dismissed.
  Group awaiting_relief_;              // Recycled and still serving; the first to go in front.
  unsigned leaving_ = 0;
  std::array<Queue, PooledRequest::kAwaited + 1> queues_;  // By priority.
  unsigned serving_detached_ = 0;
  bool last_was_detached_ = false;
  std::optional<unsigned> size_at_stop_;
  unsigned timeouts_in_a_row_ = 0;
  bool can_spawn_ = false;
  bool has_lost_spawning_ = false;  // Not so while the first zygote is still to come.
  Time last_start_ = Time::min();
  Backoff spawn_backoff_{Backoff::kShortage};
  Time next_spawn_ = Time::min();
  Time next_sweep_ = Time::min();
  Time next_renewal_ = Time::min();
};

}  // namespace velocity
