#include "instances/supervisor/application/script_socket_address.h"

#include <fmt/core.h>

#include <random>

#include "core/protocol/script_socket.h"

namespace velocity {

const std::string& script_socket_name() {
  static const std::string kName = [] {
    std::random_device random;
    return fmt::format("{}{:08x}{:08x}", kScriptSocketPrefix, random(), random());
  }();
  return kName;
}

bool needs_script_socket(const ApplicationSettings& settings) {
  return settings.cache_enabled || any_has_push(settings.sites);
}

std::string script_socket_address_of(const ApplicationSettings& settings) {
  return needs_script_socket(settings) ? fmt::format("{} {}", script_socket_name(), settings.name)
                                       : "";
}

}  // namespace velocity
