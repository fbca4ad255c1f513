#include "instances/cli/doctor/doctor.h"

#include <algorithm>

#include "core/pool/pool_size.h"
#include "instances/cli/arguments/output.h"
#include "instances/cli/doctor/boundary_checks.h"
#include "instances/cli/doctor/kernel_checks.h"
#include "instances/cli/doctor/permission_checks.h"
#include "instances/cli/doctor/php_checks.h"
#include "instances/cli/doctor/report.h"
#include "instances/cli/trial/applications.h"

namespace velocity {
namespace doctor {
namespace {

void add(Findings& findings, const Findings& more) {
  findings.insert(findings.end(), more.begin(), more.end());
}

// What has a check of its own is left out, so that its failure does not hide the other checks.
Result<Plan> plan_leniently(Settings settings) {
  settings.server.ktls = KernelTls::kOff;
  for (ApplicationSettings& application : settings.applications) application.workers = 0;
  return make_plan(std::move(settings));
}

class ApplicationExaminer {
 public:
  explicit ApplicationExaminer(const Plan& plan) : plan_{plan} {}

  Findings examine(const PlannedApplication& planned) {
    Findings findings;
    if (planned.plan) {
      findings = examine(*planned.plan);
    } else {
      findings.push_back({Verdict::kFailure, "Settings", planned.plan.error().message});
    }
    if (plan_.context.is_only) return findings;

    for (Finding& finding : findings) {
      finding.applications = {planned.settings->name};
      if (finding.verdict != Verdict::kFailure) continue;
      // One of several that fails does not stop the server.
      finding.verdict = Verdict::kWarning;
      finding.text.insert(0, "requests get 503: ");
    }
    return findings;
  }

  // 0 for one whose PHP has not been tried.
  [[nodiscard]] std::uint64_t zygote_bytes(const ApplicationPlan& application) const {
    const auto tried = tried_.find(trial::PhpStart{application});
    return tried == tried_.end() ? 0 : tried->second.zygote_bytes;
  }

 private:
  Findings examine(const ApplicationPlan& application) {
    const auto [tried, is_new] = tried_.try_emplace(trial::PhpStart{application});
    if (is_new) tried->second = check_php(*application.php, application.zygote);
    Findings findings = tried->second.findings;
    add(findings, check_permissions(application));
    add(findings, check_instance_access(plan_, application));
    return findings;
  }

  const Plan& plan_;
  std::map<trial::PhpStart, PhpFindings> tried_;
};

// With the sizes that plan_leniently() has left out.
Findings check_pools(Plan& plan, const Settings& settings, const ApplicationExaminer& examiner) {
  const auto [memory_bytes, cores, instances] = plan.context.resources;
  std::vector<const ApplicationPlan*> plans;
  for (std::size_t index = 0; PlannedApplication & planned : plan.applications) {
    unsigned workers = settings.applications[index++].workers;
    if (!planned.plan) continue;
    if (workers == 0) {
      workers =
          automatic_size({memory_bytes, examiner.zygote_bytes(*planned.plan)}, cores, instances)
              .workers;
    }
    planned.plan->release.pool.settings.workers = workers;
    plans.push_back(&*planned.plan);
  }
  return check_limits(needs_of(plans, plan.context), plan.settings, plan.edge.socket_owner);
}

// `application` is empty for all of them.
Result<Findings> examine(const settings::Invocation& invocation, const std::string& application) {
  Findings findings;
  std::vector<std::string> warnings;
  const Result<Settings> loaded = settings::load(invocation, warnings);
  for (const std::string& warning : warnings) {
    findings.push_back({Verdict::kWarning, "Settings", warning});
  }
  Result<Plan> plan = loaded.and_then(plan_leniently);
  if (!plan) {
    findings.push_back({Verdict::kFailure, "Settings", plan.error().message,
                        "correct that; limits, PHP and permissions can be checked only then"});
  }

  // The kernel can be tried whatever is wrong with the settings.
  const ServerSettings settings = loaded ? loaded->server : ServerSettings{};
  const Identity worker = plan ? plan->edge.config.identity : Identity{::geteuid(), ::getegid()};
  add(findings,
      {check_io_uring(settings, worker), check_kernel_tls(settings), check_bpf(settings)});
  if (!plan) return findings;

  const auto chosen = trial::choose_applications(*plan, application);
  if (!chosen) return fail(chosen.error());
  ApplicationExaminer examiner{*plan};
  Findings of_applications;
  for (const PlannedApplication& planned : *chosen) add(of_applications, examiner.examine(planned));

  add(findings, check_pools(*plan, *loaded, examiner));
  add(findings, check_permissions(*plan));
  add(findings, of_applications);
  add(findings, check_boundaries(*plan, *chosen));
  return findings;
}

}  // namespace
}  // namespace doctor

Result<int> run_doctor(const settings::Invocation& invocation, const CommandOptions& options) {
  const Result<doctor::Findings> findings =
      doctor::examine(invocation, last_value(options, "--app"));
  if (!findings) return fail(findings.error());
  const std::string report = doctor::format_report(*findings);
  if (std::ranges::count(*findings, doctor::Verdict::kFailure, &doctor::Finding::verdict) > 0) {
    return print_and_exit(report + "\nThe server would not start.\n", EXIT_FAILURE);
  }
  return print_and_exit(report + "\nNothing here stops the server.\n");
}

}  // namespace velocity
