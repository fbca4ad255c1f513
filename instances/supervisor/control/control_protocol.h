// What a command and the supervisor say to each other on the SOCK_SEQPACKET control socket.
// After an upgrade a new program commands an old supervisor, so the words below never change.
//
// One request a connection:  "VERSION NAME[ ARGUMENT]"
// Any number of:             "wait SECONDS", the longest that the answer may now take
// Then one of:               "ok TEXT", "error REASON"
//
// An "ok" that is too long for a packet is cut, and comes with a file that holds its whole TEXT.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string_view>

#include "core/base/result.h"
#include "core/base/units.h"

namespace velocity {

inline constexpr std::string_view kControlVersion = "1";
// Below a socket's usual buffer.
inline constexpr std::size_t kControlPacketBytesMax = 160 * kKiB;

// For a request to arrive, and for the first word in reply.
inline constexpr Duration kControlPatience = std::chrono::seconds{10};
// For a release to start or fail. Its parts have shorter limits of their own.
inline constexpr Duration kReleasePatience = std::chrono::minutes{5};

inline Result<sockaddr_un> control_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return fail("the pid file's name is too long");
  path.copy(address.sun_path, path.size());
  return address;
}

}  // namespace velocity
