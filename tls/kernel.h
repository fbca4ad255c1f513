// The kernel's side of TLS: once it has a connection's keys, plain sends and sendfile encrypt.
#pragma once

#include "core/base/result.h"

namespace velocity::tls {

// Whether this kernel can encrypt, and why not. It tries, on a loopback connection of its own.
Result<> probe_kernel();

}  // namespace velocity::tls
