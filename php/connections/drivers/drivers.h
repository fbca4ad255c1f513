// Lets PHP's database drivers borrow their connections from the worker's pool.
#pragma once

#include "php/connections/pool/connection_pool.h"

namespace velocity {

// Once PHP has started. Persistent connections are always kept, and the others if so asked.
void hook_database_drivers(bool keeps_ordinary);

// Before each request, since a rewind forgets it. With null, none is lent.
void lend_connections_from(ConnectionPool* pool);

// As each request ends, once its objects are gone. PHP's persistent handles for MySQL, PostgreSQL
// and Redis are closed, which gives their connections back. Those of other kinds stay.
void return_persistent_connections();

}  // namespace velocity
