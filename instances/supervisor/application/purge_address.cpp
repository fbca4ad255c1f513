#include "instances/supervisor/application/purge_address.h"

#include <fmt/core.h>

#include <random>

#include "core/purge/message.h"

namespace velocity {

const std::string& purge_socket_name() {
  static const std::string kName = [] {
    std::random_device random;
    return fmt::format("{}{:08x}{:08x}", cache::kPurgeSocketPrefix, random(), random());
  }();
  return kName;
}

bool needs_purge_socket(const ApplicationSettings& settings) {
  return settings.cache_enabled || any_has_push(settings.sites);
}

std::string purge_address_of(const ApplicationSettings& settings) {
  return needs_purge_socket(settings) ? fmt::format("{} {}", purge_socket_name(), settings.name)
                                      : "";
}

}  // namespace velocity
