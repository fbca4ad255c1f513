// Which web pages may use a hub. `origin` is as a browser sends it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "instances/server/exchange/exchange.h"

namespace velocity::push {

// By its name alone, and not by a "*".
bool names_origin(std::span<const std::string> origins, std::string_view origin);
// By its name, or by a "*".
bool lists_origin(std::span<const std::string> origins, std::string_view origin);

// Whether it is that of the request's own host.
bool is_own_origin(Exchange& exchange, std::string_view origin);

}  // namespace velocity::push
