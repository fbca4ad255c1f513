// The limits that Pusher's face has besides the hub's. docs/reference/pusher.md states them.
#pragma once

#include "core/base/units.h"
#include "core/pusher/token_bucket.h"

namespace velocity::pusher {

inline constexpr std::size_t kClientMessageBytesMax = 64 * kKiB;
inline constexpr std::size_t kNameBytesMax = 200;  // A channel, an event or a user's id.
inline constexpr std::size_t kUserDataBytesMax = 10 * kKiB;
// Anybody may make these, and every instance knows them all.
inline constexpr std::size_t kPublicChannelsMax = 250'000;
// Beyond that a connection may still have so many, or a few hoarders could lock out every page.
inline constexpr std::size_t kAssuredPublicChannels = 10;
inline constexpr std::size_t kBatchEventsMax = 1000;

// Of one connection, besides its client events. The burst lets it fill all its subscriptions.
inline constexpr Rate kMessageRate{.per_second = 200, .burst = 3000};
// Of one connection. Each is news for every instance and server, and so is its end.
inline constexpr Rate kSubscriptionRate{.per_second = 20, .burst = 2000};
// Those to presence channels, which also cost each member two frames.
inline constexpr Rate kJoinRate{.per_second = 5, .burst = 300};
// A join counts once more for each of these in its user_info, so that no burst fills a backlog.
inline constexpr std::size_t kJoinUnitBytes = kKiB;
// Apart from the application's own rate, so that its visitors cannot use that up.
inline constexpr Rate kInstanceClientEventRate{.per_second = 5000, .burst = 10'000};
// A client event counts once more for each of these.
inline constexpr std::size_t kClientEventUnitBytes = 4 * kKiB;

inline constexpr std::chrono::seconds kTimestampWindow{600};
// The silence after which a client is to ping. A script cannot see the server's own pings.
inline constexpr std::chrono::seconds kActivityTimeout{120};

inline constexpr std::chrono::seconds kCacheLifetime = std::chrono::minutes{30};
inline constexpr std::size_t kCacheBytesMax = 16 * kMiB;

}  // namespace velocity::pusher
