// The hub's limits, which hold for both of its faces. docs/reference/push.md states them.
#pragma once

#include "core/base/units.h"

namespace velocity::push {

inline constexpr std::size_t kDataBytesMax = 256 * kKiB;  // Of one message.
inline constexpr std::size_t kTargetsMax = 100;           // Its topics or channels.
inline constexpr std::size_t kNameBytesMax = 2 * kKiB;    // A topic, an id or an event's name.
// Of any record, and so of a message with all its names.
inline constexpr std::size_t kRecordBytesMax = 320 * kKiB;
// Of a request's body. A form may take three bytes for each one.
inline constexpr std::size_t kRequestBytesMax = kMiB;

// For one face of one application on one server. As many again may come at once.
inline constexpr unsigned kMessagesPerSecondMax = 20'000;

inline constexpr std::size_t kSubscriptionsMax = 1000;  // Of one connection.
// What a connection's subscriptions may take in any case, and what all those of an instance may
// take beyond that.
inline constexpr std::size_t kAssuredSubscriptionBytes = 4 * kKiB;
inline constexpr std::size_t kAllSubscriptionsBytesMax = 128 * kMiB;

// A subscriber with more than this still unsent is dropped at its next message.
inline constexpr std::size_t kBacklogBytesMax = kMiB;
// Not counting its largest burst: what it was sent in one turn of the loop, up to this.
inline constexpr std::size_t kBurstBytesMax = 64 * kMiB;
// The memory of all the backlogs of an instance.
inline constexpr std::size_t kAllBacklogsBytesMax = 256 * kMiB;

// A log keeps the newest records that are within both.
inline constexpr std::size_t kLogRecords = 65'536;
inline constexpr std::size_t kLogBytes = 32 * kMiB;

}  // namespace velocity::push
