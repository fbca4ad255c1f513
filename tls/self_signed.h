// The certificate for an HTTPS port that was given none. It never touches the disk.
#pragma once

#include <span>

#include "tls/credential.h"

namespace velocity::tls {

// For localhost, its addresses, and these host names.
Result<Credential> make_self_signed(std::span<const std::string> names);

}  // namespace velocity::tls
