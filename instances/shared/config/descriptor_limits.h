// Limits of an instance that the supervisor must leave descriptors for.
#pragma once

namespace velocity {

inline constexpr unsigned kAdminConnectionsMax = 32;
inline constexpr unsigned kCachedFileDescriptorsMax = 128;
// Applications without a pool, whose directories it keeps open for their static files.
inline constexpr unsigned kOpenSleepersMax = 64;
// Connections to the upstreams of `proxy` rules that wait for a request.
inline constexpr unsigned kIdleUpstreamConnectionsMax = 256;

}  // namespace velocity
