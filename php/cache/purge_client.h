// PHP's end of the purge socket. It knows nothing of PHP, and keeps no descriptor between calls.
#pragma once

#include <string_view>

#include "core/purge/message.h"

namespace velocity {

// Of several servers' outcomes, the last in this order counts.
enum class PurgeOutcome { kNoCache, kDone, kRefused, kUnanswered };

// Both return when the purges hold. The first asks the server of that socket, and the second every
// server on the machine that may serve the message's directory.
PurgeOutcome send_purges(std::string_view socket_name, const cache::PurgeMessage& message);
PurgeOutcome broadcast_purges(const cache::PurgeMessage& message);

}  // namespace velocity
