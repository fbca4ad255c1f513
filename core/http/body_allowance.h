// How much of what a handler writes belongs in a response's body, whatever protocol frames it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/http/response.h"

namespace velocity {

class BodyAllowance {
 public:
  BodyAllowance() = default;
  BodyAllowance(const ResponseHead& head, bool is_head_request)
      : bytes_left_{!is_head_request && status_allows_body(head.status) ? head.content_length : 0} {
  }

  static BodyAllowance unlimited() { return {ResponseHead{}, /*is_head_request=*/false}; }

  // Returns the part of `bytes` that is to be sent.
  std::uint64_t take(std::uint64_t bytes) {
    if (!bytes_left_) return bytes;
    bytes = std::min(bytes, *bytes_left_);
    *bytes_left_ -= bytes;
    return bytes;
  }

  // Only the protocol can mark the end of such a body.
  [[nodiscard]] bool is_open_ended() const { return !bytes_left_; }
  [[nodiscard]] bool is_used_up() const { return bytes_left_ == 0U; }
  // To end here would break the declared length.
  [[nodiscard]] bool is_short() const { return bytes_left_ > 0U; }

 private:
  std::optional<std::uint64_t> bytes_left_ = 0;
};

}  // namespace velocity
