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

std::string Reporter::take_changes() {
  Report report;
  auto next = unreported_.begin();
  for (std::size_t bytes = 0; next != unreported_.end() && bytes < kReportBytes; ++next) {
    bytes += add_entry(report, next->first, next->second);
  }
  std::string bytes = encode_state(std::move(report));
  unreported_.erase(unreported_.begin(), next);
  return bytes;
}

std::string Reporter::take_announcement_part(bool knows_everybody) {
  Report report{.opens_announcement = unannounced_->first.empty()};
  unannounced_ = add_entries_from(*unannounced_, report);
  report.closes_announcement = !unannounced_;
  if (report.closes_announcement && knows_everybody) report.roster = occupancy_.origins();
  return encode_state(std::move(report));
}

std::size_t Reporter::add_entry(Report& report, std::string_view channel,
                                std::string_view user_id) const {
  constexpr std::size_t kEntryBytes = 16;  // Besides its text.
  std::string_view info;
  if (user_id.empty()) {
    report.subscriptions.push_back({channel, occupancy_.subscriptions(origin_, channel)});
  } else {
    if (occupancy_.connections(origin_, channel, user_id) > 0) {
      info = occupancy_.members(channel).find(user_id)->second.info;
    }
    report.memberships.push_back({channel, user_id, info});
  }
  return kEntryBytes + channel.size() + user_id.size() + info.size();
}

std::optional<Reporter::Subject> Reporter::add_entries_from(const Subject& first,
                                                            Report& report) const {
  const Occupancy::Channels& channels = occupancy_.channels();
  std::size_t bytes = 0;
  for (auto next = channels.lower_bound(first.first); next != channels.end(); ++next) {
    const auto& [name, channel] = *next;
    if (Occupancy::share_of(origin_, channel.shares) == 0) continue;
    if (bytes >= kReportBytes) return Subject{name, ""};
    bytes += add_entry(report, name, "");

    const Occupancy::Members& all = channel.members;
    auto member = name == first.first ? all.lower_bound(first.second) : all.begin();
    for (; member != all.end(); ++member) {
      if (Occupancy::share_of(origin_, member->second.shares) == 0) continue;
      if (bytes >= kReportBytes) return Subject{name, member->first};
      bytes += add_entry(report, name, member->first);
    }
  }
  return std::nullopt;
}

}  // namespace velocity::pusher
