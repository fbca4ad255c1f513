// The keys that the supervisor gives its instances, and nobody else.
#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <vector>

#include "tls/credential.h"

namespace velocity::tls {

// How long a session ticket lasts, and so how often its key must be replaced.
inline constexpr std::chrono::seconds kTicketLifetime = std::chrono::hours{4};

// Wipes itself, so that no later look at memory can open recorded tickets.
struct TicketKey {
  static Result<TicketKey> generate();
  ~TicketKey();

  std::array<unsigned char, 16> name;
  std::array<unsigned char, 32> cipher_key;
  std::array<unsigned char, 32> mac_key;
};

struct TicketKeys {
  TicketKey current;
  TicketKey previous;  // Only opens tickets.
};

struct UnmapTicketKeys {
  void operator()(TicketKeys* keys) const;
};
// A fork finds zeros in their place. It would otherwise keep that moment's keys for life.
using UninheritedTicketKeys = std::unique_ptr<TicketKeys, UnmapTicketKeys>;
Result<UninheritedTicketKeys> make_uninherited_ticket_keys();

struct Secrets {
  struct Host {
    std::vector<std::string> names;  // In lower case; "*.example.com" is a wildcard.
    Credential credential;
  };

  std::vector<Host> hosts;  // The first one also serves every name that none has.
  TicketKeys ticket_keys;
};

// For a fork of the same program, so the format has no version.
Result<> write_secrets(int file, const Secrets& secrets);
Result<Secrets> read_secrets(int file);

}  // namespace velocity::tls
