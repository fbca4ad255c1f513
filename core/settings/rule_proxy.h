// The kind of value for a rule's `proxy`: a URL, or a map with that and the upstream's headers.
#pragma once

#include "core/settings/kinds.h"

namespace velocity::settings {

struct ProxyTarget {
  Upstream upstream;
  std::string path;  // Empty if the URL has none.
};

struct ProxyUrl {
  static Result<ProxyTarget> read(const Value& value, const std::string& base);
};

// A rule as it may be shown: the headers for its upstream often hold a key.
Value without_upstream_secrets(Value rule);

}  // namespace velocity::settings
