// The zygote's loop: it forks workers for the instances, and kills and reaps them. It has one
// thread, and keeps no descriptor for a worker.
#pragma once

#include <poll.h>

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/protocol/channel.h"
#include "php/warmup/invalidation/change_monitor.h"

namespace velocity {

class Zygote {
 public:
  Zygote(Channel supervisor, Fd signals);

  // Returns once the supervisor has retired it, and no instance or worker is left.
  void run();

 private:
  using InstanceId = std::uint64_t;

  void wait_for_events();
  void hear_supervisor();
  // False when the channel has ended.
  bool hear_instance(InstanceId instance, Channel& channel);
  control::Spawned spawn(InstanceId instance, control::Spawn order, PacketFds fds);
  void keep_forks_cheap();
  void close_own_descriptors() const;
  void kill_worker(InstanceId instance, const control::Kill& order) const;
  void kill_workers(InstanceId instance) const;
  void reap();

  std::optional<Channel> supervisor_;
  Fd signals_;
  std::optional<ChangeMonitor> change_monitor_;  // With a warm state.
  std::map<InstanceId, Channel> instances_;
  InstanceId next_instance_ = 0;
  std::uint64_t forks_ = 0;
  std::size_t workers_at_last_move_ = 0;
  bool sends_memory_files_ = false;
  std::unordered_map<pid_t, InstanceId> workers_;  // Until reaped, so that no pid here is reused.
  std::vector<pollfd> watched_;                    // The signals come first.
};

}  // namespace velocity
