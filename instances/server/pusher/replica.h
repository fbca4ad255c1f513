// This instance's copy of a space's occupancy. It reports its own subscribers to the log, takes
// the others' from there, and finds out what it has missed.
#pragma once

#include "core/pusher/reporter.h"
#include "core/pusher/roll_call.h"
#include "core/pusher/token_bucket.h"
#include "instances/server/push/hub.h"

namespace velocity::pusher {

class Replica {
 public:
  // How long answers wait for an instance or a server that does not announce.
  static constexpr Duration kLearningPatience = std::chrono::seconds{2};
  // An origin that lets this pass after each of two calls, and is not in the midst of its answer,
  // is taken to have gone.
  static constexpr Duration kAnswerPatience = std::chrono::seconds{10};

  // `on_informed` is called from the loop whenever is_informed() has become true.
  Replica(push::Hub& hub, std::uint64_t space, Occupancy::OnMemberChange on_member_change,
          std::function<void()> on_informed);

  [[nodiscard]] const Occupancy& occupancy() const { return occupancy_; }
  // Until then the occupancy may lack anybody.
  [[nodiscard]] bool is_informed() const { return phase_ != Phase::kLearning; }

  void join(std::string_view channel, const User& user);
  void leave(std::string_view channel, std::string_view user_id);
  // Before a record that should not overtake those changes.
  void report();

  void on_report(const push::Origin& origin, const Report& report);
  void on_origin_gone(const push::Origin& gone);
  void on_announce_again(const push::Origin& caller);
  // At the start, and after records have been missed.
  void learn();
  // A server joins its cluster only after its instances have started, and may do so at any reload.
  void learn_if_cluster_is_new();

 private:
  enum class Phase {
    kLearning,
    kSettled,    // No answer is missing.
    kListening,  // To the answers to a first call, which may be anybody's.
    kCalling,    // Some are missing, so this instance has called again.
  };

  [[nodiscard]] bool is_cluster_new() const { return !had_cluster_ && hub_.has_cluster(); }

  void report_soon();
  void announce_soon();
  void announce();
  void announce_part();
  void continue_announcement();

  void begin_roll_call(Phase phase, Duration patience);
  void strike(const push::Origin& origin);
  void settle_if_complete();
  void on_patience_ended();

  push::Hub& hub_;
  std::uint64_t space_;
  std::function<void()> on_informed_;

  Occupancy occupancy_;
  Reporter reporter_{occupancy_, hub_.origin()};
  TokenBucket reports_;
  uring::Timer reporting_{hub_.loop(), [this] { report(); }};
  Time announced_at_ = Time::min();
  uring::Timer announcing_{hub_.loop(), [this] { announce(); }};
  Time part_announced_at_;
  bool awaits_own_report_ = false;  // None has come back through the log since that time.
  uring::Timer next_part_{hub_.loop(), [this] { continue_announcement(); }};

  Phase phase_ = Phase::kSettled;
  RollCall roll_call_;
  bool had_cluster_ = false;    // When it last began to learn.
  bool awaits_roster_ = false;  // Only that names the instances of other servers.
  uring::Timer patience_{hub_.loop(), [this] { on_patience_ended(); }};
};

}  // namespace velocity::pusher
