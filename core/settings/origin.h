// Where the values of settings came from.
#pragma once

#include <map>
#include <string>

namespace velocity {

struct Origin {
  enum class Source { kDefault, kEnvironment, kFile, kFlag };  // The later one wins.

  Source source = Source::kDefault;
  std::string place = "default";  // "--port", "VELOCITY_PORT" or "Q.webserver.port in FILE".
};

struct Origins {
  std::map<std::string, Origin> origins;  // By key, such as "Q.webserver.port"; no defaults.

  [[nodiscard]] bool is_set(const std::string& key) const { return origins.contains(key); }
  [[nodiscard]] Origin origin_of(const std::string& key) const {
    const auto found = origins.find(key);
    return found == origins.end() ? Origin{} : found->second;
  }
};

}  // namespace velocity
