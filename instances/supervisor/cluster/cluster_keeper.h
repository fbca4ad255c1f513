// Keeps one velocity-cluster running while the settings name a Redis, and tells it of each edge.
#pragma once

#include "core/base/backoff.h"
#include "instances/supervisor/cluster/cluster_plan.h"
#include "instances/supervisor/process/managed_process.h"

namespace velocity {

class ClusterKeeper {
 public:
  // `on_end` is scheduled whenever its process has ended.
  ClusterKeeper(uring::Loop& loop, Children& children, uring::Task& on_end);

  // Before the instances of that scoreboard serve, and at each reload that keeps them.
  void adopt(const std::optional<ClusterPlan>& plan, const Scoreboard& scoreboard);
  // Once nothing can publish or purge any more.
  void stop();
  [[nodiscard]] bool has_stopped() const { return state_ == State::kVacant; }

 private:
  enum class State { kVacant, kRunning, kLeaving };

  [[nodiscard]] bool can_keep_process(const std::optional<ClusterPlan>& plan) const;
  void show_plan();
  void note_positions();
  void start();
  Result<> configure();
  void dismiss();
  void check_process();
  void on_process_end(const std::string& why);

  uring::Loop& loop_;
  Children& children_;
  uring::Task& on_end_;
  std::optional<ClusterPlan> plan_;
  std::optional<Scoreboard> scoreboard_;
  State state_ = State::kVacant;
  std::unique_ptr<ManagedProcess> process_;
  std::uint64_t processes_ended_ = 0;
  Backoff backoff_;
  uring::Timer start_;
  uring::Timer check_;
};

}  // namespace velocity
