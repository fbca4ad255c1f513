#include "instances/cli/doctor/doctor.h"

#include <algorithm>

#include "core/pool/pool_size.h"
#include "instances/cli/arguments/output.h"
#include "instances/cli/doctor/kernel_checks.h"
#include "instances/cli/doctor/permission_checks.h"
#include "instances/cli/doctor/php_checks.h"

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

// One of several that fails does not stop the server.
Findings named(Findings findings, const std::string& application) {
  for (Finding& finding : findings) {
    finding.text.insert(0, application + ": ");
    if (finding.verdict == Verdict::kFailure) finding.verdict = Verdict::kWarning;
  }
  return findings;
}

Findings examine_applications(Plan& plan, const Settings& settings) {
  Findings findings;
  std::vector<const ApplicationPlan*> plans;
  for (std::size_t index = 0; PlannedApplication & planned : plan.applications) {
    const unsigned workers = settings.applications[index++].workers;
    const std::string& name = planned.settings->name;
    if (!planned.plan) {
      add(findings, named({{Verdict::kFailure, "Settings", planned.plan.error().message,
                            "correct that; it answers 503 until then"}},
                          name));
      continue;
    }

    ApplicationPlan& application = *planned.plan;
    PhpFindings php = check_php(*application.php, application.zygote);
    const auto [memory_bytes, cores, instances] = plan.context.resources;
    application.release.pool.settings.workers =
        workers != 0 ? workers
                     : automatic_size({memory_bytes, php.zygote_bytes}, cores, instances).workers;
    plans.push_back(&application);
    add(php.findings, check_permissions(application));
    add(findings, plan.context.is_only ? php.findings : named(php.findings, name));
  }

  Findings all = check_limits(needs_of(plans, plan.context), plan.settings, plan.edge.socket_owner);
  add(all, findings);
  return all;
}

Findings examine(const settings::Invocation& invocation) {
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

  add(findings, examine_applications(*plan, *loaded));
  add(findings, check_permissions(*plan));
  return findings;
}

std::string describe(const Finding& finding) {
  std::string_view mark = "ok";
  if (finding.verdict == Verdict::kWarning) mark = "warn";
  if (finding.verdict == Verdict::kFailure) mark = "FAIL";
  std::string lines = fmt::format("{:6}{:10}{}\n", mark, finding.topic, finding.text);
  if (!finding.fix.empty()) lines += fmt::format("{:16}Fix: {}\n", "", finding.fix);
  return lines;
}

}  // namespace
}  // namespace doctor

Result<int> run_doctor(const settings::Invocation& invocation, const CommandOptions& /*options*/) {
  const doctor::Findings findings = doctor::examine(invocation);
  std::string report;
  for (const doctor::Finding& finding : findings) report += doctor::describe(finding);
  if (std::ranges::count(findings, doctor::Verdict::kFailure, &doctor::Finding::verdict) > 0) {
    return print_and_exit(report + "\nThe server would not start.\n", EXIT_FAILURE);
  }
  return print_and_exit(report + "\nNothing here stops the server.\n");
}

}  // namespace velocity
