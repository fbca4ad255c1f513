// Tells the instance each script's max_execution_time, to which a default requestTimeout yields.
// It goes through the ring, so it costs no system call.
#pragma once

#include "php/request/response.h"

namespace velocity {

// Once PHP has started. From then on set_time_limit() and ini_set() publish the new limit.
void watch_own_time_limit();

// For the limit that a script begins with: from php.ini, .user.ini or a warm-up.
void publish_own_time_limit(Response& response);

}  // namespace velocity
