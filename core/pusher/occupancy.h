// Which channels have subscribers, and who is in the presence channels, over all instances and
// servers. It keeps each instance's share apart, so that this can be replaced or go as a whole.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/pusher/state.h"

namespace velocity::pusher {

// A user's first connection anywhere has joined, or the last has left.
struct MemberChange {
  std::string_view channel;
  std::string_view user_id;
  std::optional<std::string_view> info;  // Nothing for one who has left.
};

class Occupancy {
 public:
  struct Share {
    push::Origin origin;
    std::uint32_t connections;
    std::uint32_t announcement;  // The origin's latest when this was last stated.
  };
  using Shares = std::vector<Share>;

  struct Member {
    std::string info;  // JSON, from the first connection.
    Shares shares;
  };
  using Members = std::map<std::string, Member, std::less<>>;

  struct Channel {
    Shares shares;
    Members members;
  };
  using Channels = std::map<std::string, Channel, std::less<>>;

  // It is called in the midst of a change, and must not use this object.
  using OnMemberChange = std::function<void(const MemberChange&)>;

  explicit Occupancy(OnMemberChange on_change) : on_change_{std::move(on_change)} {}

  // Only those that are occupied.
  [[nodiscard]] const Channels& channels() const { return channels_; }
  [[nodiscard]] std::size_t public_channels() const { return public_channels_; }
  [[nodiscard]] const Members& members(std::string_view channel) const;
  [[nodiscard]] std::uint64_t subscriptions(std::string_view channel) const;
  // Those that have a share in anything.
  [[nodiscard]] std::vector<push::Origin> origins() const;

  // One origin's share.
  [[nodiscard]] std::uint32_t subscriptions(const push::Origin& origin,
                                            std::string_view channel) const;
  [[nodiscard]] std::uint32_t connections(const push::Origin& origin, std::string_view channel,
                                          std::string_view user_id) const;
  [[nodiscard]] static std::uint32_t share_of(const push::Origin& origin, const Shares& shares);

  void set_subscriptions(const push::Origin& origin, std::string_view channel, std::uint32_t count);
  void set_connections(const push::Origin& origin, const Report::Membership& membership,
                       std::uint32_t count);

  // True if it completes an announcement. Whatever that has not stated is then gone.
  bool apply(const push::Origin& origin, const Report& report);
  // Whether the start of one has been heard, and not yet its end.
  [[nodiscard]] bool is_announcing(const push::Origin& origin) const;
  // Reports have been missed, so the announcements that are under way prove nothing.
  void abandon_announcements();
  // It may be a whole server.
  void remove(const push::Origin& gone);

 private:
  struct Holder {
    std::size_t shares = 0;
    std::size_t stale_shares = 0;  // Not stated since the latest announcement began.
    std::uint32_t announcement = 0;
    bool is_announcing = false;
  };

  void set_share(Shares& shares, const push::Origin& origin, std::uint32_t connections);
  void remove_stale_shares(const push::Origin& origin);
  Channels::iterator find_or_add(std::string_view channel);
  // These return the next one.
  Channels::iterator erase_if_vacant(Channels::iterator channel);
  Members::iterator erase_if_gone(Channels::iterator channel, Members::iterator member);

  OnMemberChange on_change_;
  Channels channels_;
  std::size_t public_channels_ = 0;
  std::map<push::Origin, Holder> holders_;
};

}  // namespace velocity::pusher
