// What an HTTP/1 request line and its fields mean, and which of them are refused.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/http/request.h"

namespace velocity {

struct Refusal {
  int status;
  std::string_view cause;  // Static text, for the client.
};

// Sets method, target and version from a line without its CRLF. The target is as sent.
[[nodiscard]] std::optional<Refusal> read_request_line(std::string_view line, RequestHead& head);

// Leaves only path and query in the target, and moves an authority to `host`. `text` holds the
// target and is edited, since "http://host?query" lacks the slash that its path needs.
[[nodiscard]] std::optional<Refusal> reduce_target(std::span<char> text, RequestHead& head);

// Sets host, framing, keep_alive and expects_continue from the fields.
[[nodiscard]] std::optional<Refusal> interpret_fields(RequestHead& head);

// A name or an address, with an optional port.
bool is_valid_host(std::string_view host);

}  // namespace velocity
