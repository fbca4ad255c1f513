// An application from deploy to deploy: the release that serves, those that drain, and its jobs.
#pragma once

#include <list>
#include <memory>
#include <string>

#include "instances/supervisor/application/release.h"

namespace velocity {

class Application {
 public:
  // An endless stream keeps its release for good, and each release has an OPcache of its own.
  static constexpr std::size_t kDrainingReleasesMax = 16;

  Application(ReleaseServices& services, std::shared_ptr<const ApplicationSettings> settings)
      : services_{services}, settings_{std::move(settings)} {}

  [[nodiscard]] const std::string& name() const { return settings_->name; }
  // Those of its release or, without one, those that it failed with.
  [[nodiscard]] const std::shared_ptr<const ApplicationSettings>& settings() const {
    return settings_;
  }
  // Null until its settings have once been good for a plan.
  [[nodiscard]] const std::shared_ptr<Release>& release() const { return release_; }
  [[nodiscard]] std::vector<std::shared_ptr<Release>> draining() const;
  // Counts from 1, across deploys.
  [[nodiscard]] std::uint64_t generation() const;
  [[nodiscard]] std::uint64_t deploys() const { return deploys_; }
  // Empty unless the last deploy failed.
  [[nodiscard]] const std::string& deploy_error() const { return deploy_error_; }
  [[nodiscard]] ApplicationFacts facts() const;

  // Hands the writable directories to its user.
  Result<std::shared_ptr<Release>> make_candidate(ApplicationPlan plan);
  // The release before it drains until `deadline`. The jobs restart on the new code.
  void commit(std::shared_ptr<Release> release, Time deadline, BackgroundBoard& board);
  void note_failure(std::shared_ptr<const ApplicationSettings> settings, const Error& error);
  // After a candidate with another user has come to nothing.
  void take_back_writable() const;

  Result<> run_task(const std::string& task) {
    return background_ ? background_->run_task(task) : fail("{}", Scheduler::kNoTasks);
  }
  void stop_jobs();
  // For one that the settings no longer name.
  void retire();
  [[nodiscard]] bool jobs_have_ended() const { return !background_ || background_->ended(); }
  [[nodiscard]] Duration longest_grace() const {
    return background_ ? background_->longest_grace() : Duration{};
  }

 private:
  ReleaseServices& services_;
  std::shared_ptr<const ApplicationSettings> settings_;
  std::shared_ptr<Release> release_;
  std::list<std::weak_ptr<Release>> draining_;  // The oldest first.
  std::unique_ptr<Background> background_;      // Null until it has had a job or a task.
  std::uint64_t earlier_generations_ = 0;
  std::uint64_t deploys_ = 0;
  std::string deploy_error_;
};

}  // namespace velocity
