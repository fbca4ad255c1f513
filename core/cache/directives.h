// What a message's Cache-Control fields say (RFC 9111, section 5.2).
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string_view>

#include "core/http/request.h"

namespace velocity::cache {

// Of a repeated number the least counts, and one that is malformed counts as 0.
struct Directives {
  std::optional<std::chrono::seconds> max_age;
  std::optional<std::chrono::seconds> s_maxage;
  std::optional<std::chrono::seconds> stale_while_revalidate;
  bool no_store = false;
  bool no_cache = false;  // Also when it names fields, as for `is_private`.
  bool is_private = false;
  bool must_revalidate = false;  // Or proxy-revalidate.
};

Directives read_directives(std::span<const Field> fields);

std::optional<std::chrono::seconds> parse_delta_seconds(std::string_view text);

}  // namespace velocity::cache
