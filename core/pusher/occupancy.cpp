#include "core/pusher/occupancy.h"

#include <algorithm>

#include "core/pusher/names.h"

namespace velocity::pusher {

const Occupancy::Members& Occupancy::members(std::string_view channel) const {
  static const Members nobody;
  const auto found = channels_.find(channel);
  return found == channels_.end() ? nobody : found->second.members;
}

std::uint64_t Occupancy::subscriptions(std::string_view channel) const {
  const auto found = channels_.find(channel);
  if (found == channels_.end()) return 0;
  std::uint64_t total = 0;
  for (const Share& share : found->second.shares) total += share.connections;
  return total;
}

std::vector<push::Origin> Occupancy::origins() const {
  std::vector<push::Origin> origins;
  for (const auto& [origin, holder] : holders_) {
    if (holder.shares > 0) origins.push_back(origin);
  }
  return origins;
}

std::uint32_t Occupancy::subscriptions(const push::Origin& origin, std::string_view channel) const {
  const auto found = channels_.find(channel);
  return found == channels_.end() ? 0 : share_of(origin, found->second.shares);
}

std::uint32_t Occupancy::connections(const push::Origin& origin, std::string_view channel,
                                     std::string_view user_id) const {
  const Members& all = members(channel);
  const auto found = all.find(user_id);
  return found == all.end() ? 0 : share_of(origin, found->second.shares);
}

std::uint32_t Occupancy::share_of(const push::Origin& origin, const Shares& shares) {
  const auto found = std::ranges::find(shares, origin, &Share::origin);
  return found == shares.end() ? 0 : found->connections;
}

void Occupancy::set_subscriptions(const push::Origin& origin, std::string_view channel,
                                  std::uint32_t count) {
  const auto found = find_or_add(channel);
  set_share(found->second.shares, origin, count);
  erase_if_vacant(found);
}

void Occupancy::set_connections(const push::Origin& origin, const Report::Membership& membership,
                                std::uint32_t count) {
  const auto channel = find_or_add(membership.channel);
  Members& all = channel->second.members;
  auto member = all.find(membership.user_id);
  if (member == all.end() && count > 0) {
    member = all.emplace(membership.user_id, Member{std::string{membership.info}}).first;
    on_change_({membership.channel, membership.user_id, membership.info});
  }
  if (member != all.end()) {
    set_share(member->second.shares, origin, count);
    erase_if_gone(channel, member);
  }
  erase_if_vacant(channel);
}

bool Occupancy::apply(const push::Origin& origin, const Report& report) {
  Holder& holder = holders_[origin];
  if (report.opens_announcement) {
    ++holder.announcement;
    holder.stale_shares = holder.shares;
    holder.is_announcing = true;
  }
  for (const auto& [channel, count] : report.subscriptions) {
    set_subscriptions(origin, channel, count);
  }
  for (const Report::Membership& membership : report.memberships) {
    set_connections(origin, membership, membership.info.empty() ? 0 : 1);
  }

  const bool completes = report.closes_announcement && holder.is_announcing;
  if (completes) {
    holder.is_announcing = false;
    remove_stale_shares(origin);
  }
  if (holder.shares == 0 && !holder.is_announcing) holders_.erase(origin);
  return completes;
}

bool Occupancy::is_announcing(const push::Origin& origin) const {
  const auto found = holders_.find(origin);
  return found != holders_.end() && found->second.is_announcing;
}

void Occupancy::abandon_announcements() {
  for (auto& [origin, holder] : holders_) holder.is_announcing = false;
}

void Occupancy::remove(const push::Origin& gone) {
  for (auto next = holders_.begin(); next != holders_.end();) {
    const push::Origin origin = (next++)->first;
    if (gone.covers(origin))
      apply(origin, {.opens_announcement = true, .closes_announcement = true});
  }
}

void Occupancy::set_share(Shares& shares, const push::Origin& origin, std::uint32_t connections) {
  Holder& holder = holders_[origin];
  if (const auto old = std::ranges::find(shares, origin, &Share::origin); old != shares.end()) {
    if (old->announcement != holder.announcement) --holder.stale_shares;
    --holder.shares;
    shares.erase(old);
  }
  if (connections == 0) return;
  shares.push_back({origin, connections, holder.announcement});
  ++holder.shares;
}

// An announcement usually confirms all that was known, and then nothing is searched.
void Occupancy::remove_stale_shares(const push::Origin& origin) {
  const Holder& holder = holders_[origin];
  const auto remove_from = [&](Shares& shares) {
    const auto share = std::ranges::find(shares, origin, &Share::origin);
    if (share != shares.end() && share->announcement != holder.announcement) {
      set_share(shares, origin, 0);
    }
  };
  for (auto channel = channels_.begin(); channel != channels_.end() && holder.stale_shares > 0;
       channel = erase_if_vacant(channel)) {
    remove_from(channel->second.shares);
    Members& all = channel->second.members;
    for (auto member = all.begin(); member != all.end(); member = erase_if_gone(channel, member)) {
      remove_from(member->second.shares);
    }
  }
}

Occupancy::Channels::iterator Occupancy::find_or_add(std::string_view channel) {
  const auto place = channels_.lower_bound(channel);
  if (place != channels_.end() && place->first == channel) return place;
  if (kind_of(channel) == ChannelKind::kPublic) ++public_channels_;
  return channels_.emplace_hint(place, channel, Channel{});
}

Occupancy::Channels::iterator Occupancy::erase_if_vacant(Channels::iterator channel) {
  if (!channel->second.shares.empty() || !channel->second.members.empty()) return ++channel;
  if (kind_of(channel->first) == ChannelKind::kPublic) --public_channels_;
  return channels_.erase(channel);
}

Occupancy::Members::iterator Occupancy::erase_if_gone(Channels::iterator channel,
                                                      Members::iterator member) {
  if (!member->second.shares.empty()) return ++member;
  on_change_({channel->first, member->first, std::nullopt});
  return channel->second.members.erase(member);
}

}  // namespace velocity::pusher
