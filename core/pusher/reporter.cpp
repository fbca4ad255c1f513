#include "core/pusher/reporter.h"

namespace velocity::pusher {

void Reporter::join(std::string_view channel, const User& user) {
  occupancy_.set_subscriptions(origin_, channel, occupancy_.subscriptions(origin_, channel) + 1);
  unreported_.emplace(channel, "");
  if (user.id.empty()) return;
  const std::uint32_t before = occupancy_.connections(origin_, channel, user.id);
  occupancy_.set_connections(origin_, {channel, user.id, user.info}, before + 1);
  if (before == 0) unreported_.emplace(channel, user.id);
}

void Reporter::leave(std::string_view channel, std::string_view user_id) {
  occupancy_.set_subscriptions(origin_, channel, occupancy_.subscriptions(origin_, channel) - 1);
  unreported_.emplace(channel, "");
  if (user_id.empty()) return;
  const std::uint32_t left = occupancy_.connections(origin_, channel, user_id) - 1;
  occupancy_.set_connections(origin_, {channel, user_id}, left);
  if (left == 0) unreported_.emplace(channel, user_id);
}

void Reporter::begin_announcement() {
  stage_ = Stage::kOpening;
  for (const auto& [name, channel] : occupancy_.channels()) {
    if (Occupancy::share_of(origin_, channel.shares) == 0) continue;
    unreported_.emplace(name, "");
    for (const auto& [user_id, member] : channel.members) {
      if (Occupancy::share_of(origin_, member.shares) > 0) unreported_.emplace(name, user_id);
    }
  }
}

std::string Reporter::take_report(bool knows_everybody) {
  constexpr std::size_t kEntryBytes = 16;  // About, besides its text.
  Report report{.opens_announcement = stage_ == Stage::kOpening};
  auto next = unreported_.begin();
  for (std::size_t bytes = 0; next != unreported_.end() && bytes < kReportBytes; ++next) {
    const auto& [channel, user_id] = *next;
    std::string_view info;
    if (user_id.empty()) {
      report.subscriptions.push_back({channel, occupancy_.subscriptions(origin_, channel)});
    } else {
      if (occupancy_.connections(origin_, channel, user_id) > 0) {
        info = occupancy_.members(channel).at(user_id).info;
      }
      report.memberships.push_back({channel, user_id, info});
    }
    bytes += kEntryBytes + channel.size() + user_id.size() + info.size();
  }

  if (is_announcing()) {
    report.closes_announcement = next == unreported_.end();
    if (report.closes_announcement && knows_everybody) report.roster = occupancy_.origins();
    stage_ = report.closes_announcement ? Stage::kChanges : Stage::kAnnouncing;
  }
  std::string bytes = encode_state(std::move(report));
  unreported_.erase(unreported_.begin(), next);
  return bytes;
}

}  // namespace velocity::pusher
