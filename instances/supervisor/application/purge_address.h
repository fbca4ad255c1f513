// Where PHP reaches this supervisor with its purges; see core/purge/message.h.
#pragma once

#include <string>

#include "core/settings/application.h"

namespace velocity {

// The same for the life of the process.
const std::string& purge_socket_name();

// Empty for an application without a cache.
std::string purge_address_of(const ApplicationSettings& settings);

}  // namespace velocity
