// The head of a visitor's request, as an upstream gets it.
#pragma once

#include <span>
#include <string>

#include "core/http/request.h"

namespace velocity {

// What the server puts in place of the visitor's own word.
struct Forwarding {
  std::string_view target;
  std::string_view host;
  std::string_view client;  // Its address.
  bool secure = false;
  std::string_view request_id;
  std::string_view client_field;      // In which trusted proxies name the client, if in their own.
  std::span<const Field> configured;  // These win over all others. An empty one sends none.
  std::optional<std::uint64_t> content_length;
  bool chunked = false;
  bool upgrades = false;  // To WebSocket.
};

void append_forwarded_head(std::string& out, const RequestHead& request,
                           const Forwarding& forwarding);

// How often the request has passed through a server of this kind, by its Via.
unsigned count_own_hops(const RequestHead& request);

}  // namespace velocity
