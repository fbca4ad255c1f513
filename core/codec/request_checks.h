// What a request's line and fields mean, and which of them are refused.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/base/units.h"
#include "core/http/request.h"

namespace velocity {

struct Refusal {
  int status;
  std::string_view cause;  // Static text, for the client.
};

inline constexpr std::size_t kRequestHeadBytesMax = 64 * kKiB;  // For trailers too.
inline constexpr std::size_t kRequestFieldsMax = 1000;

inline constexpr Refusal kMalformedField{400, "a header field is malformed"};
inline constexpr Refusal kHeadTooLarge{431, "the request head is over 64 KB"};
inline constexpr Refusal kTrailersTooLarge{431, "the trailers are over 64 KB"};
inline constexpr Refusal kTooManyFields{431, "there are over 1000 header fields"};
inline constexpr Refusal kNotAProxy{501, "this server is not a proxy"};

bool is_valid_method_and_target(const RequestHead& head);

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
