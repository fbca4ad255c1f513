// The keys that the supervisor gives its instances, and nobody else.
#pragma once

#include <array>
#include <chrono>
#include <vector>

#include "tls/credential.h"

namespace velocity::tls {

// How long a session ticket lasts, and so how often its key must be replaced.
inline constexpr std::chrono::seconds kTicketLifetime = std::chrono::hours{4};

struct TicketKey {
  static Result<TicketKey> generate();

  std::array<unsigned char, 16> name;
  std::array<unsigned char, 32> cipher_key;
  std::array<unsigned char, 32> mac_key;
};

struct TicketKeys {
  TicketKey current;
  TicketKey previous;  // Only opens tickets.
};

struct Secrets {
  struct Host {
    std::vector<std::string> names;  // In lower case; "*.example.com" is a wildcard.
    Credential credential;
  };

  std::vector<Host> hosts;  // The first one also serves every name that none has.
  TicketKeys ticket_keys;
};

// For a fork of the same program, so the format has no version.
std::string encode(const Secrets& secrets);
Result<Secrets> decode_secrets(std::string_view bytes);

}  // namespace velocity::tls
