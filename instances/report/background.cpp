#include "instances/report/background.h"

#include <nlohmann/json.hpp>

namespace velocity {
namespace {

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
