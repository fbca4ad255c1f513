#include "instances/server/push/origins.h"

#include "core/http/authority.h"
#include "core/http/syntax.h"

namespace velocity::push {

bool names_origin(std::span<const std::string> origins, std::string_view origin) {
  return origin != "*" && contains_ignoring_case(origins, origin);
}

bool lists_origin(std::span<const std::string> origins, std::string_view origin) {
  return names_origin(origins, origin) || contains_ignoring_case(origins, "*");
}

// A proxy may have ended TLS without saying so, but a plain page never speaks for a secure site.
bool is_own_origin(Exchange& exchange, std::string_view origin) {
  const std::string_view scheme = take_until(origin, ':');
  const bool is_secure = scheme == "https";
  if (!origin.starts_with("//") ||
      (!is_secure && (scheme != "http" || exchange.endpoints().secure)))
    return false;
  origin.remove_prefix(2);
  const std::string_view own = exchange.request().host;
  const std::uint16_t usual_port = is_secure ? 443 : 80;
  return equals_ignoring_case(host_of(origin), host_of(own)) &&
         port_of(origin).value_or(usual_port) == port_of(own).value_or(usual_port);
}

}  // namespace velocity::push
