// What a clean state costs: a rewind, and the fork, request and exit that it replaces. Both are
// wall time on the same warm-up. bench/run restore deploys the pages, and names each in a variable.
#include <benchmark/benchmark.h>

#include <cstdlib>

#include "core/settings/inheritance.h"
#include "instances/cli/trial/trial_zygote.h"
#include "instances/supervisor/lifecycle/plan.h"

namespace velocity {
namespace {

constexpr Duration kPatience = std::chrono::seconds{10};
// Not measured: they fill OPcache, and the worker's list of written pages.
constexpr int kFirstRewinds = 100;
constexpr int kFirstForks = 5;
// Many times the interval of a worker's review, so that the mean holds its share.
constexpr int kRewinds = 1024;
constexpr int kForks = 64;

struct Stage {
  std::unique_ptr<trial::Zygote> zygote;
  trial::Question question;
};

// The lines are the document root, the warm-up and a target of index.php.
Result<Stage> set_stage(std::string_view lines, bool forks) {
  settings::Scopes scopes;
  ApplicationSettings& application = scopes.application;
  application.root = take_until(lines, '\n');
  application.warmup = take_until(lines, '\n');
  application.warmup_learn = false;
  application.fork_per_request = forks;
  application.php_values = {{"opcache.file_update_protection", "0"}};  // The files are new.

  const auto plan = settings::make_applications(std::move(scopes)).and_then([](Settings settings) {
    return make_plan(std::move(settings));
  });
  if (!plan) return fail(plan.error());
  const ApplicationPlan& only = *plan->applications.front().plan;
  auto zygote = trial::Zygote::start(*only.php, only.zygote);
  if (!zygote) return fail(zygote.error());
  return Stage{std::move(*zygote),
               {.target = std::string{lines},
                .document_root = only.release.paths.root,
                .script_name = "/index.php"}};
}

Result<trial::Answer> fetch(trial::Worker& worker, const Stage& stage) {
  auto answer = worker.ask(stage.question, kPatience);
  if (answer && answer->status != 200) return fail("the status is {}", answer->status);
  return answer;
}

// `step` returns the time that counts.
template <class Step>
Result<> measure(benchmark::State& state, int unmeasured, Step step) {
  for (int i = 0; i < unmeasured; ++i) {
    if (const Result<Duration> time = step(); !time) return fail(time.error());
  }
  while (state.KeepRunning()) {
    const Result<Duration> time = step();
    if (!time) return fail(time.error());
    state.SetIterationTime(in_seconds(*time));
  }
  return {};
}

Result<> measure_rewinds(benchmark::State& state, const Stage& stage) {
  auto worker = stage.zygote->spawn();
  if (!worker) return fail(worker.error());
  return measure(state, kFirstRewinds, [&]() -> Result<Duration> {
    const auto answer = fetch(**worker, stage);
    if (!answer) return fail(answer.error());
    if (!answer->rewind) return fail("the worker retired: {}", answer->retirement.value_or(""));
    state.counters["pages"] = static_cast<double>(answer->rewind->pages);
    return answer->rewind->time;
  });
}

Result<> measure_forks(benchmark::State& state, const Stage& stage) {
  return measure(state, kFirstForks, [&]() -> Result<Duration> {
    auto worker = stage.zygote->spawn();
    if (!worker) return fail(worker.error());
    return fetch(**worker, stage).and_then([&](const auto&) { return stage.zygote->await_exit(); });
  });
}

void add_case(const std::string& name, const std::string& lines, bool forks) {
  const auto run = [=](benchmark::State& state) {
    const Result<> outcome = set_stage(lines, forks).and_then([&](const Stage& stage) {
      return forks ? measure_forks(state, stage) : measure_rewinds(state, stage);
    });
    if (!outcome) state.SkipWithError(outcome.error().message.c_str());
  };
  benchmark::RegisterBenchmark(name.c_str(), run)
      ->UseManualTime()
      ->Iterations(forks ? kForks : kRewinds)
      ->Unit(benchmark::kMicrosecond);
}

bool add_cases(const std::string& page, const char* variable) {
  const char* lines = std::getenv(variable);
  if (lines == nullptr) return false;
  add_case("restore/" + page, lines, false);
  add_case("fork_request_exit/" + page, lines, true);
  return true;
}

[[maybe_unused]] const bool kHasOneLine = add_cases("one-line", "RESTORE_ONE_LINE");
[[maybe_unused]] const bool kHasLaravel = add_cases("laravel", "RESTORE_LARAVEL");

}  // namespace
}  // namespace velocity
