#include "instances/cli/trial/applications.h"

#include <tuple>

#include "core/settings/nearest.h"

namespace velocity::trial {

Result<std::span<const PlannedApplication>> choose_applications(const Plan& plan,
                                                                const std::string& name) {
  if (name.empty()) return std::span{plan.applications};
  std::vector<std::string> names;
  for (const PlannedApplication& each : plan.applications) {
    if (each.settings->name == name) return std::span{&each, 1};
    names.push_back(each.settings->name);
  }
  return fail("--app: there is no application {}, and the nearest is {}", name,
              settings::nearest_name(name, names));
}

PhpStart::PhpStart(const ApplicationPlan& plan)
    : program{plan.php->path()},
      ini_path{plan.zygote.ini_path},
      cgi_binary{plan.zygote.cgi_binary},
      ini_values{plan.zygote.ini_values},
      ini_admin_values{plan.zygote.ini_admin_values},
      environment{plan.zygote.environment} {
  std::erase_if(environment, [](const auto& entry) { return !entry.first.starts_with("PHP"); });
}

bool PhpStart::operator<(const PhpStart& other) const {
  const auto fields = [](const PhpStart& its) {
    return std::tie(its.program, its.ini_path, its.cgi_binary, its.ini_values, its.ini_admin_values,
                    its.environment);
  };
  return fields(*this) < fields(other);
}

}  // namespace velocity::trial
