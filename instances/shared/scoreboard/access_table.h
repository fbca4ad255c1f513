// The logins and the wrong guesses of the token, in shared memory that lasts as long as the server.
// Unlike the figures, any instance writes any word of it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace velocity {

struct AccessTable {
  static constexpr std::size_t kLogins = 1024;
  static constexpr std::size_t kGuessers = 1024;

  std::array<char, 32> secret;  // Random, and written before the first instance starts.
  std::atomic<std::uint64_t> last_login;
  // The number of each login in force, at that number modulo the size.
  std::array<std::atomic<std::uint64_t>, kLogins> logins;
  // When a client has its whole allowance of guesses again, on Clock, at a hash of its address.
  std::array<std::atomic<std::int64_t>, kGuessers> forgiven_at_ns;
};

}  // namespace velocity
