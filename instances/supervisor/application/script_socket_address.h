// Where PHP reaches this supervisor with its purges and publications.
#pragma once

#include <string>

#include "core/settings/application.h"

namespace velocity {

// The same for the life of the process.
const std::string& script_socket_name();

// Whether it has a cache or a hub.
bool needs_script_socket(const ApplicationSettings& settings);
// Empty for an application that has neither.
std::string script_socket_address_of(const ApplicationSettings& settings);

}  // namespace velocity
