#include "instances/supervisor/jobs/scheduler.h"

#include <algorithm>

#include "core/base/log.h"
#include "core/jobs/calendar.h"
#include "core/settings/nearest.h"
#include "core/system/process.h"
#include "instances/supervisor/jobs/script_process.h"

namespace velocity {
namespace {

// Timers follow the steady clock, so this is how long a step of the wall clock can go unseen.
constexpr Duration kLongestSchedulerSleep = std::chrono::seconds{10};

Moment read_clocks() { return {Clock::now(), std::chrono::system_clock::now()}; }

}  // namespace

class Scheduler::ScheduledTask {
 public:
  ScheduledTask(Scheduler& scheduler, const TaskSettings& settings,
                std::shared_ptr<BackgroundRow> row)
      : scheduler_{scheduler},
        row_{std::move(row)},
        calendar_{settings.schedule, read_clocks()},
        process_{scheduler.loop_, scheduler.children_, "task " + settings.script.name,
                 [this](int wait_status) { on_exit(wait_status); }},
        wake_{scheduler.loop_, [this] { wake(); }},
        time_limit_{scheduler.loop_, [this] { on_time_limit(); }} {}

  void configure(const TaskSettings& settings) {
    settings_ = settings;
    retired_ = false;
    const Moment now = read_clocks();
    calendar_.change(settings.schedule, now);
    sleep_until_next(now);
  }

  void retire() {
    retired_ = true;
    wake_.cancel();
    row_->next_run_unix_ms.set(0);
  }

  void stop_run() {
    time_limit_.cancel();
    process_.stop();
  }

  Result<> run_now() {
    if (process_.running()) return fail("{} is running already", process_.label());
    const log::ApplicationScope scope{scheduler_.php_.application};
    log::info("{} runs now, as an operator asked", process_.label());
    begin_run(Clock::now());
    if (process_.running()) return {};
    return fail("{} could not start, and the log says why", process_.label());
  }

  [[nodiscard]] bool is_retired() const { return retired_; }
  [[nodiscard]] bool ended() const { return retired_ && !process_.running(); }

 private:
  void wake() {
    const log::ApplicationScope scope{scheduler_.php_.application};
    const Moment now = read_clocks();
    if (calendar_.take_due(now)) process_.running() ? skip_run() : begin_run(now.steady);
    sleep_until_next(now);
  }

  void sleep_until_next(Moment now) {
    const Duration wait = calendar_.time_to_next(now);
    wake_.set(now.steady + std::min(wait, kLongestSchedulerSleep));
    const Duration next_run = (now.wall + wait).time_since_epoch();
    row_->next_run_unix_ms.set(next_run / std::chrono::milliseconds{1});
  }

  void skip_run() {
    row_->skipped.add();
    if (std::exchange(run_.skip_logged, true)) return;
    log::warning("{} is due but still runs; its runs are skipped until it ends", process_.label());
  }

  void begin_run(Time now) {
    row_->runs.add();
    if (auto started = process_.start(scheduler_.php_, settings_.script); !started) {
      row_->note_failure();
      return log::error("{} misses this run: {}", process_.label(), started.error().message);
    }
    run_ = {.began = now, .limit = settings_.timeout};
    time_limit_.set(deadline_after(now, run_.limit));
    row_->running.set(1);
  }

  void on_time_limit() {
    const log::ApplicationScope scope{scheduler_.php_.application};
    log::warning("{} has run for more than {} s (its timeout), and gets SIGTERM", process_.label(),
                 in_seconds(run_.limit));
    run_.timed_out = true;
    row_->timeouts.add();
    process_.stop();
  }

  void on_exit(int wait_status) {
    const log::ApplicationScope scope{scheduler_.php_.application};
    time_limit_.cancel();
    const bool failed = wait_status != 0 || run_.timed_out;
    log::write(failed ? log::Level::kWarning : log::Level::kInfo,
               fmt::format("{} {} after {:.2f} s", process_.label(), describe_exit(wait_status),
                           in_seconds(Clock::now() - run_.began)));
    row_->running.set(0);
    row_->note_exit(wait_status);
    if (failed) row_->note_failure();
    if (retired_) scheduler_.forget_retired_.schedule();
  }

  struct Run {
    Time began;
    Duration limit{};
    bool timed_out = false;
    bool skip_logged = false;
  };

  Scheduler& scheduler_;
  std::shared_ptr<BackgroundRow> row_;
  TaskSettings settings_;
  Calendar calendar_;
  Run run_;
  bool retired_ = false;
  ScriptProcess process_;
  uring::Timer wake_;
  uring::Timer time_limit_;
};

Scheduler::Scheduler(uring::Loop& loop, Children& children, std::function<void()> on_idle)
    : loop_{loop},
      children_{children},
      on_idle_{std::move(on_idle)},
      forget_retired_{loop, [this] { forget_retired(); }} {}

Scheduler::~Scheduler() = default;

void Scheduler::configure(const std::vector<TaskSettings>& tasks, const CommandLinePhp& php,
                          BackgroundBoard& board, std::string_view application) {
  php_ = php;
  for (const auto& [name, task] : tasks_) task->retire();
  for (const TaskSettings& settings : tasks) {
    std::unique_ptr<ScheduledTask>& task = tasks_[settings.script.name];
    if (!task) {
      task = std::make_unique<ScheduledTask>(
          *this, settings, board.claim(BackgroundKind::kTask, application, settings.script.name));
    }
    task->configure(settings);
  }
  forget_retired();
}

Result<> Scheduler::run_now(const std::string& name) {
  std::vector<std::string> names;
  for (const auto& [known, task] : tasks_) {
    if (task->is_retired()) continue;
    if (known == name) return task->run_now();
    names.push_back(known);
  }
  if (names.empty()) return fail("{}", kNoTasks);
  return fail("there is no task of that name, and the nearest is {}",
              settings::nearest_name(name, names));
}

void Scheduler::stop() {
  for (const auto& [name, task] : tasks_) {
    task->retire();
    task->stop_run();
  }
  forget_retired();
}

void Scheduler::forget_retired() {
  const auto forgotten =
      std::erase_if(tasks_, [](const auto& each) { return each.second->ended(); });
  if (forgotten > 0 && idle()) on_idle_();
}

}  // namespace velocity
