#include "instances/supervisor/plan.h"

#include <unistd.h>

#include "instances/supervisor/worker_identity.h"

namespace velocity {

Result<Plan> make_plan(Settings settings, const Plan* serving) {
  auto site = resolve_site(settings);
  if (!site) return fail(site.error());
  auto chosen =
      choose_worker_identity(settings, serving != nullptr ? &serving->instance.identity : nullptr);
  if (!chosen) return fail(chosen.error());

  ZygoteConfig zygote{.supervisor = ::getpid(),
                      .identity = chosen->identity,
                      .debug = settings.debug,
                      .ini_path = settings.php_ini,
                      .ini_values = settings.php_values,
                      .ini_admin_values = settings.php_admin_values,
                      .environment = settings.env};
  return Plan{.instance = {std::move(settings), chosen->identity, std::move(*site)},
              .zygote = std::move(zygote),
              .identity_origin = chosen->origin};
}

}  // namespace velocity
