// Whether a response may be shared, and for how long (RFC 9111, sections 3 and 4.2).
#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "core/base/units.h"
#include "core/http/response.h"
#include "core/purge/table.h"

namespace velocity::cache {

struct Defaults {
  Duration ttl{};
  Duration stale_while_revalidate{};
  bool ignore_no_cache = false;
};

struct Freshness {
  Time born_at;  // When its age was 0.
  Time stale_at;
  Time useless_at;
  bool is_for_anonymous = false;  // It has not said that it is the same for everyone.
  std::vector<std::string> vary;  // In lower case, and sorted.
  std::vector<TagHash> tags;
};

// For the head of an answer to GET that arrives at `now`, which is `unix_now` on the wall clock.
// The `configured` fields join the head on its way out. They can only restrict its sharing.
std::optional<Freshness> freshness_of(const ResponseHead& head, bool is_anonymous,
                                      const Defaults& defaults, Time now, std::time_t unix_now,
                                      std::span<const Field> configured = {});

}  // namespace velocity::cache
