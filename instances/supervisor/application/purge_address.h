// Where PHP reaches this supervisor with its purges and publications; see core/purge/message.h.
#pragma once

#include <string>

#include "core/settings/application.h"

namespace velocity {

// The same for the life of the process.
const std::string& purge_socket_name();

// Whether it has a cache or a hub.
bool needs_purge_socket(const ApplicationSettings& settings);
// Empty for an application that has neither.
std::string purge_address_of(const ApplicationSettings& settings);

}  // namespace velocity
