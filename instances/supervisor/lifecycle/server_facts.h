// What the supervisor tells `velocity status` and the watcher of the server.
#pragma once

#include <vector>

#include "instances/supervisor/control/status.h"
#include "instances/supervisor/lifecycle/server.h"

namespace velocity {

void describe_server(Server& server, ServerStatus& status);
// Of one that the server has.
ApplicationDetails describe_application(Server& server, const std::string& name);

// Also of an edge that drains, and so has connections but no listeners any more.
std::vector<TcpEndpoint> tcp_listeners_of(const std::vector<Edge*>& edges);

}  // namespace velocity
