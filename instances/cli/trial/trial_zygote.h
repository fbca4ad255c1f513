// PHP without a server: the caller is both the supervisor and the only instance of a zygote.
// Every call waits for its outcome, for a limited time.
#pragma once

#include <functional>
#include <memory>

#include "core/protocol/channel.h"
#include "instances/cli/trial/trial_worker.h"
#include "instances/supervisor/process/managed_process.h"

namespace velocity::trial {

class Zygote {
 public:
  // Returns once PHP has started and any warm-up has run.
  static Result<std::unique_ptr<Zygote>> start(const Program& php, const ZygoteConfig& config);

  Zygote(std::unique_ptr<uring::Backend> backend, Worker::Reset reset)
      : loop_{std::move(backend)}, reset_{reset} {}
  Zygote(const Zygote&) = delete;
  Zygote& operator=(const Zygote&) = delete;
  // Waits until it and its workers have gone.
  ~Zygote();

  [[nodiscard]] const control::WarmState& warm_state() const { return ready_->warm; }

  // The worker must not outlive its zygote.
  Result<std::unique_ptr<Worker>> spawn();
  // Waits until the latest worker has been reaped, and returns the time since it was ordered.
  Result<Duration> await_exit();

 private:
  Result<> launch(const Program& php, const ZygoteConfig& config);
  void run_until(const std::function<bool()>& condition, Duration patience);
  template <class Message>
  Result<Message> await_message(Time deadline);

  uring::Loop loop_;
  Worker::Reset reset_;
  std::unique_ptr<ManagedProcess> process_;
  std::optional<control::ZygoteReady> ready_;
  std::optional<std::string> end_;  // Why it has ended.
  std::optional<Channel> orders_;
  pid_t latest_worker_ = 0;
  Time ordered_at_;
};

}  // namespace velocity::trial
