// /Q/api/connections: who holds the sockets whose clients have hung up, as JSON.
#pragma once

#include <string>

#include "core/protocol/control.h"

namespace velocity {

std::string format_connections(const control::Connections& connections);

}  // namespace velocity
