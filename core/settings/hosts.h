// Hosts as they are written, in Q.webserver.hosts or in files of their own.
#pragma once

#include "core/settings/kinds.h"
#include "core/settings/table.h"

namespace velocity::settings {

inline constexpr std::size_t kHostsMax = 10'000;

// `value` is named after the host. Places and errors start at the key, such as "php.ini: ...".
Result<HostEntry> read_host(const Value& value, const std::string& base);
// Puts `place` before that of the host, and of each of its settings.
void locate_host(HostEntry& entry, const std::string& place);

// A kind of value, as in kinds.h.
struct Hosts {
  using Type = std::vector<HostEntry>;
  std::string_view placeholder;

  static std::string allowed() {
    return fmt::format("a map of up to {} host names to their settings", kHostsMax);
  }
  static Result<Type> read(const Value& value, const std::string& base);
  static std::string show(const Type& hosts);
};

}  // namespace velocity::settings
