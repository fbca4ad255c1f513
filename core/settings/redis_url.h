// Where a Redis is, and how to log in to it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/result.h"

namespace velocity {

struct RedisUrl {
  bool secure = false;
  std::string user;
  std::string password;
  std::string host;  // An IPv6 address has no brackets.
  std::uint16_t port = 6379;
  unsigned database = 0;

  // From redis://USER:PASSWORD@HOST:PORT/DATABASE or rediss://..., of which only the host is
  // needed. An error quotes none of it.
  static Result<RedisUrl> parse(std::string_view text);
  // Without the user and the password.
  [[nodiscard]] std::string shown() const;

  bool operator==(const RedisUrl&) const = default;
};

}  // namespace velocity
