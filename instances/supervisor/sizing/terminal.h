// A question to the operator, where there is one.
#pragma once

#include <string_view>

namespace velocity {

// Whether standard input and standard error are a terminal, and this is not a background job.
bool operator_is_present();

// Blocks for up to a minute. Anything but "y" or "yes" is a no, and so is SIGINT or SIGTERM,
// which stays pending for the caller.
bool operator_agrees(std::string_view question);

}  // namespace velocity
