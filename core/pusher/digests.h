// What the protocol needs of OpenSSL. A digest is nothing where that refuses its algorithm.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace velocity::pusher {

std::optional<std::string> sha1_in_base64(std::string_view text);
std::optional<std::string> md5_in_hex(std::string_view text);

// HMAC with SHA-256, in hexadecimal.
std::optional<std::string> signature_of(std::string_view text, std::string_view secret);
// It takes the same time wherever a wrong one differs.
bool is_signature(std::string_view given, std::string_view text, std::string_view secret);

// Two random numbers with a dot between them. An authorization is bound to this alone, so none may
// ever come up again, on any server, and with 96 bits none does.
std::optional<std::string> make_socket_id();

}  // namespace velocity::pusher
