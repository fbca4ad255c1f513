// The hubs of an instance's applications, with their faces. They belong to no release, so a deploy
// leaves their subscribers alone. It must live until the process exits.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "instances/shared/config/edge_config.h"
#include "uring/loop.h"

namespace velocity::push {
class Budget;
class Hub;
}  // namespace velocity::push

namespace velocity::server {

class Hubs {
 public:
  explicit Hubs(uring::Loop& loop);
  ~Hubs();

  // All at once, since a face must follow the log from the start, whether or not it has a client.
  Result<> start(const EdgeConfig& config, const Scoreboard& shared,
                 Scoreboard::Writer& scoreboard);
  // Null for an application without push.
  [[nodiscard]] push::Hub* find(std::uint32_t application) const;

 private:
  void on_wake();

  uring::Loop& loop_;
  std::unique_ptr<push::Budget> budget_;
  std::map<std::uint32_t, std::unique_ptr<push::Hub>> hubs_;
  std::optional<uring::Descriptor> wake_fd_;
  uring::Operation waiting_;
};

}  // namespace velocity::server
