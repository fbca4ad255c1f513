// An instance's workers: it carries out the policy with real processes.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "instances/server/pool/worker_link.h"

namespace velocity {

class Pool final : public ScriptRunner, private PoolPolicy::Actions {
 public:
  using OnFilled = std::function<void(const Result<>&)>;

  // `on_filled` is called once: when the first workers are ready, or when one fails to start.
  Pool(uring::Loop& loop, const Settings& settings, const cpu_set_t& cpus,
       uring::LoopChannel& supervisor, Scoreboard::Writer& scoreboard, OnFilled on_filled);

  void run(Exchange& exchange, const Script& script) override;

  // Workers of any earlier zygote finish their requests and leave.
  void attach(std::uint32_t generation, Fd zygote);
  // From a worker's parent: a zygote, or the supervisor.
  void hear(const control::Message& message);
  // Surplus workers finish their requests first. Ignored once the pool stops.
  void resize(unsigned size);
  // Replaces that worker, or all for 0. Each serves on until a successor is ready.
  void recycle(pid_t pid);
  // Lets waiting and running scripts end, and calls `on_stopped` when the last worker has gone.
  void stop(std::function<void()> on_stopped);

  [[nodiscard]] bool can_serve() const {
    return policy_.idle() + policy_.busy() > 0 || can_spawn();
  }

  // Requests whose clients wait for a worker.
  [[nodiscard]] unsigned awaited() const { return policy_.awaited(); }

  // For its requests and workers.
  struct HeadScratch {
    std::string text;
    std::vector<Field> fields;
  };
  [[nodiscard]] uring::Loop& loop() const { return loop_; }
  [[nodiscard]] Scoreboard::Writer& scoreboard() const { return scoreboard_; }
  [[nodiscard]] bool forks_per_request() const { return settings_.fork_per_request; }
  [[nodiscard]] TimeLimit time_limit_of(const Script& script) const;
  std::uint64_t& detached_file_bytes() { return detached_file_bytes_; }
  HeadScratch& head_scratch() { return head_scratch_; }
  std::string& request_scratch() { return request_scratch_; }
  // For reporting an event, whose consequences follow at the end of the turn.
  PoolPolicy& policy() {
    advance_.schedule();
    return policy_;
  }
  uring::LoopChannel& parent_of(const WorkerLink& worker);
  // Counts it, and logs it unless a new generation has explained it.
  void note_replacement(const WorkerLink& worker, ReplacementReason reason, std::string_view detail,
                        std::string_view request_id = {});
  void note_shed(const PhpRequest& php_request);
  void pass_notes(const WorkerLink& worker, std::string_view list);
  void discard(WorkerLink& worker);

 private:
  PooledWorker* spawn() override;
  void assign(PooledWorker& worker, PooledRequest& request) override;
  void dismiss(PooledWorker& worker, PoolPolicy::Dismissal why) override;
  void refuse(PooledRequest& request, PoolPolicy::Refusal why) override;
  void renew_generation(PoolPolicy::Renewal why) override;
  [[nodiscard]] bool detach(PooledRequest& request) override;
  [[nodiscard]] Time half_closed_at(const PooledRequest& request) const override;

  [[nodiscard]] bool can_spawn() const { return zygote_ && !zygote_->ended(); }
  Result<WorkerLink*> order_worker();
  Result<Fd> open_lifeline();
  void on_spawned(const control::Spawned& spawned);
  void on_zygote_end();
  void report_start_failure(const Error& error);
  void advance();

  uring::Loop& loop_;
  const Settings& settings_;
  bool timeout_is_set_;
  cpu_set_t cpus_;
  uring::LoopChannel& supervisor_;
  Scoreboard::Writer& scoreboard_;
  PoolPolicy policy_;
  std::shared_ptr<uring::LoopChannel> zygote_;  // An earlier one lives as long as its workers.
  std::uint32_t generation_ = 0;
  std::list<WorkerLink> workers_;
  std::list<WorkerLink> discarded_;  // Destroyed by advance(), outside their own callbacks.
  std::unordered_map<std::uint64_t, WorkerLink*> ordered_;  // Until Spawned arrives.
  std::unordered_map<pid_t, WorkerLink*> running_;
  std::uint64_t orders_ = 0;
  std::uint64_t detached_file_bytes_ = 0;
  Time notes_due_at_;  // When the notes passed so far would have left at the allowed rate.
  Fd lifeline_;        // The only write end of a pipe that every worker watches.
  uring::Task advance_;
  uring::Timer wake_;
  HeadScratch head_scratch_;
  std::string request_scratch_;
  OnFilled on_filled_;
  std::function<void()> on_stopped_;
};

}  // namespace velocity
