// What trusted proxies say about a request, in X-Forwarded-For and X-Forwarded-Proto.
#pragma once

#include <span>
#include <string>

#include "core/base/address_range.h"
#include "core/http/request.h"

namespace velocity {

struct Forwarded {
  std::string address;     // The client's, in its usual spelling. Empty if none is named.
  std::uint16_t port = 0;  // The client's, or 0.
  std::optional<bool> secure;
};

// For a request whose sender is one of `trusted`. A `header` takes the place of X-Forwarded-For.
Forwarded read_forwarded(const RequestHead& head, std::span<const AddressRange> trusted,
                         std::string_view header = {});

// As a socket's would be: a mapped IPv4 address is spelt as IPv4.
std::string spell_address(const AddressBytes& bytes);

}  // namespace velocity
