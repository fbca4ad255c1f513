#include "instances/cli/doctor/doctor.h"

#include <algorithm>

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
  settings.ktls = KernelTls::kOff;
  const unsigned workers = std::exchange(settings.workers, 0);
  Result<Plan> plan = make_plan(std::move(settings), nullptr);
  if (plan) plan->instance.settings.workers = workers;
  return plan;
}

Findings examine(const settings::Invocation& invocation) {
  Findings findings;
  std::vector<std::string> warnings;
  const Result<Settings> loaded = settings::load(invocation, warnings);
  for (const std::string& warning : warnings) {
    findings.push_back({Verdict::kWarning, "Settings", warning});
  }
  const Result<Plan> plan = loaded.and_then(plan_leniently);
  if (!plan) {
    findings.push_back({Verdict::kFailure, "Settings", plan.error().message,
                        "correct that; limits, PHP and permissions can be checked only then"});
  }

  // The kernel can be tried whatever is wrong with the settings.
  const Settings settings = loaded.value_or(Settings{});
  const Identity worker = plan ? plan->instance.identity : Identity{::geteuid(), ::getegid()};
  add(findings,
      {check_io_uring(settings, worker), check_kernel_tls(settings), check_bpf(settings)});
  if (!plan) return findings;

  const PhpFindings php = check_php(plan->zygote);
  add(findings, check_limits(plan->instance.settings, worker, php.zygote_bytes));
  add(findings, php.findings);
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
