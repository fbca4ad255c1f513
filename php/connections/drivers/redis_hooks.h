// Keeps the connections of phpredis and Predis.
#pragma once

#include "php/connections/drivers/kept_stream.h"

namespace velocity {

// For each new socket stream. It leaves alone any that neither of them is making.
void claim_redis_stream(php_stream* stream, std::string_view transport, const char* persistent_id);

bool is_redis_stream(const php_stream* stream);

}  // namespace velocity
