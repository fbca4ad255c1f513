// From an account's key to a certificate (RFC 8555, section 7).
#pragma once

#include "core/protocol/acme_task.h"
#include "instances/acme/conversation/problem.h"

namespace velocity::acme {

inline constexpr std::size_t kTokenBytesMax = 256;

// Yields the certificate and its issuers in PEM, as the authority has sent them.
Outcome<std::string> order_certificate(const AcmeTask& task, Environment& environment);

}  // namespace velocity::acme
