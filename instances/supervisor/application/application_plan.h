// All that can be worked out from an application's settings before any process starts.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/protocol/zygote_config.h"
#include "instances/shared/config/release_config.h"
#include "instances/supervisor/jobs/background.h"
#include "instances/supervisor/process/program.h"
#include "instances/supervisor/sizing/sizing.h"
#include "instances/supervisor/users/application_user.h"

namespace velocity {

// What an application's plan takes from the rest of the server.
struct PlanContext {
  bool is_only = true;    // The server has no other application.
  bool isolates = false;  // As in the EdgeConfig.
  // One user's links lead to all the roots, so that user gains nothing by choosing among them.
  bool trusts_root_links = true;
  bool allows_root = false;
  bool runs_jobs = true;
  bool logs_json = false;
  bool is_pinned = false;
  Resources resources;
  std::string pid_file;
  // Those of all applications and of the instances.
  std::shared_ptr<const std::set<uid_t>> users = std::make_shared<const std::set<uid_t>>();
  std::shared_ptr<const std::vector<std::string>> roots;  // As in the ReleasePaths.
};

struct ApplicationPlan {
  std::shared_ptr<const ApplicationSettings> settings;
  PlanContext context;
  std::string identity_origin;
  std::shared_ptr<const Program> php;
  ReleaseConfig release;
  ZygoteConfig zygote;  // But for the hosts of other applications.
  BackgroundPlan background;

  [[nodiscard]] const std::string& name() const { return settings->name; }
  // For the log, which names no application if there is only one.
  [[nodiscard]] const std::string& label() const { return zygote.application; }
  [[nodiscard]] const Identity& identity() const { return zygote.identity; }
  [[nodiscard]] std::string_view mode() const {
    if (zygote.fork_per_request) return "fork";
    return zygote.warmup ? "rewind" : "classic";
  }
  [[nodiscard]] bool sleeps() const { return release.idle_timeout != Duration::zero(); }
  [[nodiscard]] PoolNeeds needs(unsigned workers) const {
    return {context.resources.instances, workers, settings->zygote, context.isolates};
  }
  // `host_names` are those of the whole server.
  [[nodiscard]] ZygoteConfig zygote_among(const std::vector<std::string>& host_names) const;
};

// Changes nothing, and asks nobody.
Result<ApplicationPlan> plan_application(std::shared_ptr<const ApplicationSettings> settings,
                                         const ApplicationUser& user, const PlanContext& context,
                                         Accounts& accounts);

}  // namespace velocity
