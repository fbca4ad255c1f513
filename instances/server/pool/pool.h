// An instance's workers for one release: it carries out the policy with real processes.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "instances/server/pool/php_worker.h"
#include "instances/shared/config/release_config.h"

namespace velocity {

class Pool final : private PoolPolicy::Actions, private PhpRequest::Owner {
 public:
  using OnFilled = std::function<void(const Result<>&)>;

  struct Options {
    std::uint32_t release = 0;
    std::string_view application;         // For the log.
    std::uint32_t application_index = 0;  // For the scoreboard.
    unsigned pending_max = 0;             // Unless the settings give one.
    cpu_set_t cpus{};
    // Called once: when the first workers are ready, or when one fails to start.
    OnFilled on_filled;
    // Called at the end of each turn in which its figures may have changed.
    std::function<void()> on_change = [] {};
  };

  Pool(uring::Loop& loop, const PoolConfig& config, uring::LoopChannel& supervisor,
       Scoreboard::Writer& scoreboard, Options options);

  void run(Exchange& exchange, const Script& script);

  // Workers of any earlier zygote finish their requests and leave.
  void attach(std::uint32_t generation, Fd zygote);
  // From a worker's parent: a zygote, or the supervisor.
  void hear(const control::Message& message);
  // Surplus workers finish their requests first. Ignored once the pool stops.
  void resize(unsigned size);
  // Replaces that worker, or all for 0. Each serves on until a successor is ready.
  void recycle(pid_t pid);
  // Marks its workers in the scoreboard.
  void show_stage(ReleaseStage stage);
  // Lets waiting and running scripts end, and calls `on_stopped` when the last worker has gone.
  // From then on it answers 503, and a Task may destroy it.
  void stop(std::function<void()> on_stopped);
  // Takes back a stop() that has yet to call back.
  void resume();
  // Stops at once, before or after stop(): kills all workers, and answers 503 with `cause` wherever
  // a response has not begun. A worker has gone only when no client is still sent bytes of its
  // ring.
  void cut(std::string_view cause);
  // Answers 503 to all that wait for a worker.
  void refuse_waiting(std::string_view cause);

  [[nodiscard]] bool can_serve() const {
    return policy_.idle() + policy_.busy() > 0 || can_spawn();
  }

  [[nodiscard]] const PoolPolicy& figures() const { return policy_; }

  // For its workers.
  [[nodiscard]] uring::Loop& loop() const { return loop_; }
  [[nodiscard]] Scoreboard::Writer& scoreboard() const { return scoreboard_; }
  [[nodiscard]] bool forks_per_request() const { return settings_.fork_per_request; }
  [[nodiscard]] const PoolLimits& limits() const { return policy_.limits(); }
  // For reporting an event, whose consequences follow at the end of the turn.
  PoolPolicy& policy() {
    advance_.schedule();
    return policy_;
  }
  [[nodiscard]] std::string_view application() const { return options_.application; }
  WorkerSlot& claim_slot();
  void tell_parent(const PhpWorker& worker, control::Kill kill);
  // Counts it, and logs it unless a new generation has explained it.
  void note_replacement(const PhpWorker& worker, ReplacementReason reason, std::string_view detail,
                        std::string_view request_id = {});
  void pass_notes(const PhpWorker& worker, std::string_view list);
  void discard(PhpWorker& worker);

 private:
  PooledWorker* spawn() override;
  void assign(PooledWorker& worker, PooledRequest& request) override;
  void dismiss(PooledWorker& worker, PoolPolicy::Dismissal why) override;
  void refuse(PooledRequest& request, PoolPolicy::Refusal why) override;
  void renew_generation(PoolPolicy::Renewal why) override;
  [[nodiscard]] bool detach(PooledRequest& request) override;
  [[nodiscard]] Time half_closed_at(const PooledRequest& request) const override;
  void on_client_left(PhpRequest& request) override;
  void on_ended(PhpRequest& request) override { requests_.discard(request); }

  [[nodiscard]] TimeLimit time_limit_of(const Script& script) const;
  void note_shed(const PhpRequest& php_request);

  [[nodiscard]] bool can_spawn() const { return zygote_ && !zygote_->ended(); }
  Result<PhpWorker*> order_worker();
  Result<Fd> open_lifeline();
  void on_spawned(const control::Spawned& spawned);
  void on_zygote_end();
  void report_start_failure(const Error& error);
  void advance();

  uring::Loop& loop_;
  const PoolSettings& settings_;
  bool timeout_is_set_;
  Options options_;
  uring::LoopChannel& supervisor_;
  Scoreboard::Writer& scoreboard_;
  PoolPolicy policy_;
  std::shared_ptr<uring::LoopChannel> zygote_;  // An earlier one lives as long as its workers.
  std::uint32_t generation_ = 0;
  ReleaseStage stage_ = ReleaseStage::kServing;
  uring::OwningList<PhpWorker> workers_{loop_};
  std::unordered_map<std::uint64_t, PhpWorker*> ordered_;  // Until Spawned arrives.
  std::unordered_map<pid_t, PhpWorker*> running_;
  std::uint64_t orders_ = 0;
  std::uint64_t detached_file_bytes_ = 0;
  uring::OwningList<PhpRequest> requests_{loop_};
  std::optional<std::string> refusal_;  // Why it takes no more requests.
  Time notes_due_at_;  // When the notes passed so far would have left at the allowed rate.
  Fd lifeline_;        // The only write end of a pipe that every worker watches.
  uring::Task advance_;
  uring::Timer wake_;
  OnFilled on_filled_;
  std::function<void()> on_stopped_;
};

}  // namespace velocity
