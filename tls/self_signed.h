// Certificates that the server signs itself. They never touch the disk.
#pragma once

#include <span>

#include "tls/credential.h"

namespace velocity::tls {

// For an HTTPS port that was given none: for localhost, its addresses, and these host names.
Result<Credential> make_self_signed(std::span<const std::string> names);

// The answer to an authority's tls-alpn-01 challenge (RFC 8737, section 3).
Result<KeyPair> make_challenge_certificate(const std::string& name,
                                           std::string_view key_authorization);

}  // namespace velocity::tls
