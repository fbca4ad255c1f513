// Which applications a command looks at, and which of them need no PHP start of their own.
#pragma once

#include <map>
#include <span>
#include <string>

#include "instances/supervisor/lifecycle/plan.h"

namespace velocity::trial {

// All of them for an empty `name`.
Result<std::span<const PlannedApplication>> choose_applications(const Plan& plan,
                                                                const std::string& name);

// Equal for applications whose PHP starts alike, apart from any warm-up.
struct PhpStart {
  explicit PhpStart(const ApplicationPlan& plan);

  bool operator<(const PhpStart& other) const;

  std::string program;
  std::string ini_path;
  std::string cgi_binary;
  std::map<std::string, std::string> ini_values;
  std::map<std::string, std::string> ini_admin_values;
  std::map<std::string, std::string> environment;  // Only what PHP itself reads.
};

}  // namespace velocity::trial
