// The fields of a response that speak to this cache, and that visitors do not get.
#pragma once

#include <array>

#include "core/http/request.h"
#include "core/http/syntax.h"

namespace velocity::cache {

// As Cloudflare, Fastly, Varnish, FOSHttpCache and Drupal's modules name them.
inline constexpr auto kTagFields = std::to_array<std::string_view>(
    {"Cache-Tag", "Surrogate-Key", "xkey", "X-Cache-Tags", "Cache-Tags", "Purge-Cache-Tags"});

// The seconds after which a page must not be sent at all. It is also the default lifetime, where
// the settings give none.
inline constexpr std::string_view kTtlField = "Velocity-Ttl";

inline bool is_for_the_cache(const Field& field) {
  return contains_ignoring_case(kTagFields, field.name) ||
         equals_ignoring_case(field.name, kTtlField);
}

}  // namespace velocity::cache
