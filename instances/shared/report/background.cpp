#include "instances/shared/report/background.h"

#include <nlohmann/json.hpp>

#include "core/jobs/restart_policy.h"

namespace velocity {
namespace {

// A job that crashes is started again at once, so that it runs now says little.
constexpr std::uint64_t kJobFailingForMs = 60'000;

std::string_view job_state(const BackgroundFacts& job) {
  if (job.last_failure_unix_ms + kJobFailingForMs > unix_ms_now()) return "failing";
  if (job.running > 0) return "running";
  const bool has_stopped = job.last_exit && job.last_exit->code == RestartPolicy::kExitStop;
  return has_stopped ? "stopped" : "waiting";
}

std::string_view task_state(const BackgroundFacts& task) {
  const std::uint64_t ended_unix_ms = task.last_exit ? task.last_exit->unix_ms : 0;
  if (task.failures > 0 && task.last_failure_unix_ms >= ended_unix_ms) return "failing";
  return task.running > 0 ? "running" : "waiting";
}

nlohmann::ordered_json describe_last_exit(const BackgroundFacts& facts) {
  if (!facts.last_exit) return nullptr;
  const auto [unix_ms, code, signal] = *facts.last_exit;
  return {{"time", unix_ms}, {"code", code}, {"signal", signal}};
}

}  // namespace

nlohmann::ordered_json describe_jobs(const std::vector<BackgroundFacts>& jobs) {
  auto list = nlohmann::ordered_json::array();
  for (const BackgroundFacts& job : jobs) {
    list.push_back({{"name", job.name},
                    {"application", job.application},
                    {"state", job_state(job)},
                    {"running", job.running},
                    {"count", job.count},
                    {"restarts", job.restarts},
                    {"failures", job.failures},
                    {"lastExit", describe_last_exit(job)}});
  }
  return list;
}

nlohmann::ordered_json describe_tasks(const std::vector<BackgroundFacts>& tasks) {
  auto list = nlohmann::ordered_json::array();
  for (const BackgroundFacts& task : tasks) {
    list.push_back({{"name", task.name},
                    {"application", task.application},
                    {"state", task_state(task)},
                    {"running", task.running},
                    {"runs", task.runs},
                    {"failures", task.failures},
                    {"timeouts", task.timeouts},
                    {"skipped", task.skipped},
                    {"lastExit", describe_last_exit(task)},
                    {"nextRun", nullptr}});
    if (task.next_run_unix_ms != 0) list.back()["nextRun"] = task.next_run_unix_ms;
  }
  return list;
}

}  // namespace velocity
