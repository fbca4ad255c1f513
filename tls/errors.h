// OpenSSL's queue of errors, as text.
#pragma once

#include <string>

namespace velocity::tls {

// The reason of the oldest error, which is the cause of the others. It empties the queue.
std::string take_error();

}  // namespace velocity::tls
