// Writes text/event-stream (the HTML standard, section 9.2).
#pragma once

#include <string>

#include "core/push/message.h"

namespace velocity::mercure {

// The update must have passed push::check_message(), which keeps line ends out of its id and type.
// Each line of its data becomes a data field, so no text in it can be taken for another.
std::string format_event(const push::Message& update);

// Sets the client's last id and the time until it reconnects, and is no event.
std::string format_farewell(std::string_view id, unsigned retry_ms);

}  // namespace velocity::mercure
