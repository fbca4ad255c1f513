// One run of velocity-acme, as the supervisor sees it. Destroying this kills it.
#pragma once

#include <variant>

#include "instances/shared/scoreboard/certificates.h"
#include "instances/supervisor/certificates/schedule.h"
#include "instances/supervisor/process/managed_process.h"

namespace velocity {

class AcmeProcess {
 public:
  struct Chain {
    std::string pem;  // Not checked yet.
  };
  using Outcome = std::variant<OrderFailure, Chain, control::RenewalWindow>;

  // Its challenge stands in `challenge` while it lives. `on_end` is scheduled once there is an
  // outcome, which there is in any case.
  AcmeProcess(uring::Loop& loop, Children& children, const Program& program, const AcmeTask& task,
              PendingChallenge& challenge, uring::Task& on_end);
  AcmeProcess(const AcmeProcess&) = delete;
  AcmeProcess& operator=(const AcmeProcess&) = delete;
  ~AcmeProcess() { challenge_.clear(); }

  [[nodiscard]] const std::optional<Outcome>& outcome() const { return outcome_; }

 private:
  void hear(const control::Message& message, PacketFds& fds);
  void end(Outcome outcome);

  std::string name_;
  PendingChallenge& challenge_;
  uring::Task& on_end_;
  std::unique_ptr<ManagedProcess> process_;
  uring::Timer limit_;
  std::optional<Outcome> outcome_;
};

}  // namespace velocity
