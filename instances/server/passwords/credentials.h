// The name and the password of basic authentication (RFC 7617).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/http/request.h"

namespace velocity {

struct Credentials {
  std::string user;
  std::string password;
};

// The padding may be missing.
std::optional<std::string> decode_base64(std::string_view text);

// From the first Authorization field, which is the one that PHP reads. Only strict base64 counts,
// so that PHP cannot find another name in it.
std::optional<Credentials> basic_credentials(const RequestHead& request);

// The value of WWW-Authenticate.
std::string basic_challenge(std::string_view realm);

}  // namespace velocity
