// The packet that asks the supervisor for a purge.
//
// A packet is parts that each end in a NUL: the version, the application, the directory, and then
// the purges, each with its kind's digit before its text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/units.h"
#include "core/purge/purge.h"

namespace velocity::cache {

inline constexpr std::size_t kPurgePacketBytesMax = 128 * kKiB;

struct PurgeMessage {
  std::string application;
  // Without an application, it is for those whose root lies in this directory, or holds it.
  std::string directory;
  Purges purges;

  bool operator==(const PurgeMessage&) const = default;
};

// Purges that do not fit in a packet become one of all.
std::string encode_purge_message(const PurgeMessage& message);
// All that it returns are valid.
std::optional<PurgeMessage> decode_purge_message(std::string_view packet);

}  // namespace velocity::cache
