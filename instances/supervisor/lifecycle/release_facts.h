// What the supervisor tells `velocity status` and the watcher of its releases.
#pragma once

#include "instances/supervisor/control/status.h"
#include "instances/supervisor/lifecycle/release.h"
#include "instances/supervisor/watch/watcher.h"

namespace velocity {

void describe_release(const Release& release, ServerStatus& status);
DrainingRelease describe_drain(const Release& release, Time now);
void describe_watch(Watcher& watcher, ServerStatus& status);

// Also of a release that drains, and so has connections but no listeners any more.
std::vector<TcpEndpoint> tcp_listeners_of(std::span<const Release* const> releases);

}  // namespace velocity
