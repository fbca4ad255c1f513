// Which names get their certificates by ACME, from whom, and where those are kept.
#pragma once

#include <span>

#include "core/settings/settings.h"
#include "instances/supervisor/certificates/store.h"
#include "instances/supervisor/process/program.h"

namespace velocity {

struct AcmePlan {
  std::vector<std::string> domains;
  AcmeTask task;  // What all tasks have in common.
  CertificateStore store;
  std::shared_ptr<const Program> program;
};

// Nothing without domains. It changes nothing, and warns if PHP could read the keys.
Result<std::optional<AcmePlan>> plan_acme(const Settings& settings,
                                          std::span<const Identity> php_users);

}  // namespace velocity
