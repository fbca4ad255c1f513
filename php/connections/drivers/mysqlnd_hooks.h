// Keeps the connections of mysqlnd, which both mysqli and PDO use.
#pragma once

#include "php/connections/drivers/kept_stream.h"

namespace velocity {

void hook_mysqlnd();

// For each new socket stream. False unless mysqlnd is making it for a kept connection.
bool claim_mysqlnd_stream(php_stream* stream);
// After a request, which a fatal error may have ended before that stream was made.
void forget_unfinished_mysqlnd_connect();
// mysqli goes on counting those that were closed, towards mysqli.max_persistent.
void forget_idle_mysqli_links();

}  // namespace velocity
