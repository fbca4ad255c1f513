// The kind of value that Q.webserver.hosts takes; kinds.h says what a kind is.
#pragma once

#include "core/settings/kinds.h"

namespace velocity::settings {

struct Hosts {
  using Type = std::vector<VirtualHost>;
  static constexpr std::size_t kHostsMax = 10'000;
  static constexpr std::string_view kKeys = "aliases, cert, key, root, preset, rules and env";
  std::string_view placeholder;

  static std::string allowed() {
    return fmt::format("a map of up to {} host names to their {}", kHostsMax, kKeys);
  }
  static Result<Type> read(const Value& value, const std::string& base);
  static std::string show(const Type& hosts);
};

bool has_host_with_root(const Settings& settings);
// Gives each host what it inherits from the server. It must come before any preset is applied.
Result<> complete_hosts(Settings& settings);
// The server's own root or, if it has none, the first host's.
const std::string& main_root(const Settings& settings);

}  // namespace velocity::settings
