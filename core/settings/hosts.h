// The kind of value that Q.webserver.hosts takes; kinds.h says what a kind is.
#pragma once

#include "core/settings/kinds.h"

namespace velocity::settings {

struct Hosts {
  using Type = std::vector<VirtualHost>;
  std::string_view placeholder;

  static std::string allowed() { return "a map of host names to their aliases, cert and key"; }
  static Result<Type> read(const Value& value, const std::string& base);
  static std::string show(const Type& hosts);
};

}  // namespace velocity::settings
