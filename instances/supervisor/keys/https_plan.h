// What the HTTPS port starts with: its certificates, and who encrypts.
#pragma once

#include <span>

#include "core/settings/application.h"
#include "core/settings/server.h"
#include "core/system/privileges.h"
#include "instances/supervisor/keys/certificate.h"

namespace velocity {

struct HttpsPlan {
  std::vector<Certificate> certificates;  // The first is the default.
  std::size_t domains = 0;                // How many names get theirs by ACME.
  bool offloads = false;
  std::string encryption;  // Who encrypts and why, for the start-up.
};

// Nothing without an HTTPS port. On a reload, `serving` is the plan in force, if it has one.
// Logs a warning where the outcome may surprise.
Result<std::optional<HttpsPlan>> plan_https(const ServerSettings& settings,
                                            std::span<const Host> hosts,
                                            std::span<const Identity> php_users,
                                            const HttpsPlan* serving);

std::string describe_https(const HttpsPlan& plan);

}  // namespace velocity
