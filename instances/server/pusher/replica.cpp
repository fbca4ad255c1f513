#include "instances/server/pusher/replica.h"

namespace velocity::pusher {
namespace {

// Within this, a change is in the log before its client hears of it. Beyond it changes are
// gathered, so that a crowd's arrival takes few records, and wakes the other instances seldom.
constexpr Rate kReportRate{.per_second = 20, .burst = 200};
// Between the parts of what does not fit one report, so that no reader is lapped.
constexpr Duration kReportPause = std::chrono::milliseconds{2};
// So that an announcement ends even if messages keep the cluster's queue full.
constexpr Duration kPartPauseMax = std::chrono::seconds{1};
// One announcement answers all the instances that start together.
constexpr Duration kAnnouncementPause = std::chrono::milliseconds{100};

}  // namespace

Replica::Replica(push::Hub& hub, std::uint64_t space, Occupancy::OnMemberChange on_member_change,
                 std::function<void()> on_informed)
    : hub_{hub},
      space_{space},
      on_informed_{std::move(on_informed)},
      occupancy_{std::move(on_member_change)} {}

// Telling the others

void Replica::join(std::string_view channel, const User& user) {
  reporter_.join(channel, user);
  report_soon();
}

void Replica::leave(std::string_view channel, std::string_view user_id) {
  reporter_.leave(channel, user_id);
  report_soon();
}

void Replica::report_soon() {
  if (reporting_.deadline() != kNever) return;
  if (reports_.take(kReportRate, hub_.loop().now())) return report();
  reporting_.set_in(kReportRate.interval());
}

void Replica::report() {
  if (!reporter_.has_changes()) return;
  hub_.append(push::Kind::kPusherState, space_, reporter_.take_changes());
  if (reporter_.has_changes()) reporting_.set_in(kReportPause);
}

void Replica::announce_soon() {
  if (announcing_.deadline() != kNever) return;
  announcing_.set(std::max(hub_.loop().now(), announced_at_ + kAnnouncementPause));
}

void Replica::announce() {
  if (reporter_.is_announcing()) return announcing_.set_in(kAnnouncementPause);
  announced_at_ = hub_.loop().now();
  reporter_.begin_announcement();
  announce_part();
}

void Replica::announce_part() {
  const bool knows_everybody = is_informed() && !is_cluster_new();
  hub_.append(push::Kind::kPusherState, space_, reporter_.take_announcement_part(knows_everybody));
  part_announced_at_ = hub_.loop().now();
  awaits_own_report_ = true;
  if (reporter_.is_announcing()) next_part_.set_in(kReportPause);
}

// An announcement may be larger than the log and the cluster's queue, and the cure for an overflow
// of either is another announcement. So it goes no faster than it is read here and sent to Redis.
void Replica::continue_announcement() {
  const bool is_ahead = awaits_own_report_ || hub_.is_cluster_behind();
  if (is_ahead && hub_.loop().now() < part_announced_at_ + kPartPauseMax) {
    return next_part_.set_in(kReportPause);
  }
  announce_part();
}

// Hearing from them

void Replica::on_report(const push::Origin& origin, const Report& report) {
  if (origin == hub_.origin()) {
    awaits_own_report_ = false;
    return;
  }
  if (!occupancy_.apply(origin, report)) {
    // Otherwise each call would lead to the next, once answers take longer than the patience.
    if (is_informed() && roll_call_.missing().contains(origin) &&
        occupancy_.is_announcing(origin)) {
      patience_.set_in(kAnswerPatience);
    }
    return;
  }
  if (report.roster && phase_ == Phase::kLearning) {
    roll_call_.expect(*report.roster);
    awaits_roster_ = false;
  }
  strike(origin);
}

void Replica::on_origin_gone(const push::Origin& gone) {
  // The others have dropped this instance's share, by mistake.
  if (gone.covers(hub_.origin())) return announce_soon();
  occupancy_.remove(gone);
  strike(gone);
}

// The word that an origin has gone may have been lost between servers, so an instance's call also
// serves as a check. That of the cluster reaches only this server.
void Replica::on_announce_again(const push::Origin& caller) {
  announce_soon();
  learn_if_cluster_is_new();
  const bool is_heard_by_all = caller.process != push::Origin::kWholeServer;
  if (!is_heard_by_all || caller == hub_.origin() || phase_ != Phase::kSettled) return;
  begin_roll_call(Phase::kListening, kAnswerPatience);
  settle_if_complete();
}

void Replica::learn() {
  occupancy_.abandon_announcements();
  begin_roll_call(Phase::kLearning, kLearningPatience);
  roll_call_.expect(hub_.local_instances());
  had_cluster_ = hub_.has_cluster();
  awaits_roster_ = had_cluster_;
  hub_.append(push::Kind::kAnnounceAgain, space_);
  if (roll_call_.missing().empty() && !awaits_roster_) patience_.set_in(Duration::zero());
}

void Replica::learn_if_cluster_is_new() {
  if (is_cluster_new()) learn();
}

void Replica::begin_roll_call(Phase phase, Duration patience) {
  phase_ = phase;
  patience_.set_in(patience);
  roll_call_ = {};
  roll_call_.strike(hub_.origin());
  roll_call_.expect(occupancy_.origins());
}

void Replica::strike(const push::Origin& origin) {
  if (phase_ == Phase::kSettled) return;
  roll_call_.strike(origin);
  settle_if_complete();
}

void Replica::settle_if_complete() {
  if (!roll_call_.missing().empty() || awaits_roster_) return;
  patience_.cancel();
  if (std::exchange(phase_, Phase::kSettled) == Phase::kLearning) on_informed_();
}

void Replica::on_patience_ended() {
  patience_.set_in(kAnswerPatience);
  switch (phase_) {
    case Phase::kLearning:
      phase_ = Phase::kListening;
      awaits_roster_ = false;
      on_informed_();
      break;
    case Phase::kListening:
      phase_ = Phase::kCalling;
      hub_.append(push::Kind::kAnnounceAgain, space_);
      break;
    case Phase::kCalling:
      for (const push::Origin& silent : roll_call_.missing()) occupancy_.remove(silent);
      roll_call_ = {};
      break;
    case Phase::kSettled: break;
  }
  settle_if_complete();
}

}  // namespace velocity::pusher
