// Runs an application's tasks, on the supervisor's loop, so once for the whole server. A task is
// known by its name across reloads, and keeps its place in its schedule and any run in progress.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "instances/shared/scoreboard/background.h"
#include "instances/supervisor/jobs/command_line_php.h"
#include "instances/supervisor/process/children.h"
#include "uring/loop.h"

namespace velocity {

class Scheduler {
 public:
  static constexpr std::string_view kNoTasks = "the application runs no task on this server";

  // `on_idle` is called when idle() has become true. It must not destroy this object.
  Scheduler(uring::Loop& loop, Children& children, std::function<void()> on_idle);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  // For the runs that begin from now on. One in progress finishes, even if its task is gone.
  void configure(const std::vector<TaskSettings>& tasks, const CommandLinePhp& php,
                 BackgroundBoard& board, std::string_view application);
  // A run beside the schedule, which stays as it is.
  Result<> run_now(const std::string& name);
  // Begins no more runs, and stops those in progress.
  void stop();

  // No task is left, nor any run.
  [[nodiscard]] bool idle() const { return tasks_.empty(); }

 private:
  class ScheduledTask;

  void forget_retired();

  uring::Loop& loop_;
  Children& children_;
  std::function<void()> on_idle_;
  CommandLinePhp php_;
  uring::Task forget_retired_;
  std::map<std::string, std::unique_ptr<ScheduledTask>> tasks_;
};

}  // namespace velocity
