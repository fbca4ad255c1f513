// HTTP/1 requests from bytes, on llhttp. Where the bytes are split never matters.
#pragma once

#include <llhttp.h>

#include <string_view>
#include <variant>

#include "core/base/units.h"
#include "core/http/request.h"

namespace velocity {

inline constexpr std::size_t kRequestHeadBytesMax = 64 * kKiB;

class Http1Parser {
 public:
  struct NeedMore {};
  struct Head {};  // head() is complete.
  struct Body {
    std::string_view bytes;  // A part of what was fed, without chunk framing.
  };
  struct End {};
  struct Reject {
    int status;
    std::string_view cause;  // Static text, for the client.
  };
  using Event = std::variant<NeedMore, Head, Body, End, Reject>;
  struct Step {
    std::size_t consumed;
    Event event;
  };

  Http1Parser();
  Http1Parser(const Http1Parser&) = delete;
  Http1Parser& operator=(const Http1Parser&) = delete;

  // Call again with the rest, even an empty one, until NeedMore, End or Reject.
  Step feed(std::string_view bytes);

  // Valid from Head until reset().
  [[nodiscard]] const RequestHead& head() const;

  // After End, readies the parser for the next request. It keeps its buffers unless they are large.
  void reset();
};

}  // namespace velocity
