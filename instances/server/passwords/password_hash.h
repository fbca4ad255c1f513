// The hashes that htpasswd writes: bcrypt, Apache's MD5, SHA-256, SHA-512, SHA-1 and DES.
#pragma once

#include <string>
#include <string_view>

namespace velocity {

// htpasswd takes no longer one, and the time for SHA-2 grows with the square of the length.
inline constexpr std::size_t kPasswordBytesMax = 255;

// False for another format, for a password in the clear, and for a cost above bcrypt's 17 or
// SHA-2's 9,999,999 rounds. That bounds how long one site's file can keep a thread from the others.
bool is_usable_hash(std::string_view hash);

// May take seconds, and is safe in any thread. The hash must be usable.
bool hashes_to(const std::string& password, const std::string& hash);

}  // namespace velocity
