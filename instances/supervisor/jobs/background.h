// An application's jobs and scheduled tasks. They last from one of its releases to the next.
#pragma once

#include <map>
#include <set>

#include "instances/supervisor/jobs/job_keeper.h"
#include "instances/supervisor/jobs/scheduler.h"

namespace velocity {

struct BackgroundPlan {
  CommandLinePhp php;
  std::vector<JobSettings> jobs;
  std::vector<TaskSettings> tasks;
};

// Fails if `worker` could not run one of them. `label` names the application in the log.
Result<BackgroundPlan> plan_background(const ApplicationSettings& settings, const Identity& worker,
                                       const std::string& label);

class Background {
 public:
  // `on_exit` is scheduled whenever ended() may have become true.
  Background(std::string application, uring::Loop& loop, Children& children, uring::Task& on_exit);

  // Whenever a release is about to serve.
  void run(const BackgroundPlan& plan, BackgroundBoard& board);
  void stop();
  Result<> run_task(const std::string& name) { return scheduler_.run_now(name); }

  [[nodiscard]] bool ended() const;
  // The most that a stop can take.
  [[nodiscard]] Duration longest_grace() const { return longest_grace_; }

 private:
  void forget_removed();

  std::string application_;
  uring::Loop& loop_;
  Children& children_;
  uring::Task& on_exit_;
  uring::Task on_job_exit_;
  std::map<std::string, JobKeeper> jobs_;  // With those that a reload removed, until they end.
  std::set<std::string> wanted_jobs_;
  Scheduler scheduler_;
  Duration longest_grace_{};  // Of every plan so far, whose processes may still run.
};

}  // namespace velocity
