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

// For a request whose sender is one of `trusted`.
Forwarded read_forwarded(const RequestHead& head, std::span<const AddressRange> trusted);

}  // namespace velocity
