// All settings, once they are loaded. Every path in them is absolute.
#pragma once

#include "core/settings/application.h"
#include "core/settings/server.h"

namespace velocity {

struct Settings {
  ServerSettings server;
  // What the top level says, with its one site. It is the first application if it has a root.
  ApplicationSettings top_level;
  std::vector<ApplicationSettings> applications;  // At least one.
};

}  // namespace velocity
