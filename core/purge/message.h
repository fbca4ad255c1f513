// How PHP asks the supervisor for a purge, whether it runs in a worker, in a job or from a shell.
// The socket is a SOCK_SEQPACKET one with an abstract name, so it needs no file that every user can
// reach. A connection carries one packet each way, and the answer comes when the purge holds.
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

// A random ending follows, so that no other user can take the name first.
inline constexpr std::string_view kPurgeSocketPrefix = "velocity-purges-";
// For the server's own processes, it holds their purge address: the socket's name, a blank and
// their application's name. Others look for sockets with that prefix.
inline constexpr const char* kPurgeAddressVariable = "VELOCITY_PURGE_ADDRESS";
inline constexpr std::size_t kPurgePacketBytesMax = 128 * kKiB;

struct PurgeMessage {
  std::string application;
  // Without an application, it is for those whose root lies in this directory, or holds it.
  std::string directory;
  Purges purges;

  bool operator==(const PurgeMessage&) const = default;
};

enum class PurgeAnswer : char { kDone = 'd', kNoCache = 'n', kRefused = 'r', kMalformed = 'm' };

// Purges that do not fit in a packet become one of all.
std::string encode_purge_message(const PurgeMessage& message);
// All that it returns are valid.
std::optional<PurgeMessage> decode_purge_message(std::string_view packet);

}  // namespace velocity::cache
