// The supervisor's eye on sockets and memory. Once a second it looks, through the eBPF probe or
// else through /proc and sock_diag, and publishes what it saw in the scoreboard.
#pragma once

#include <memory>
#include <optional>

#include "core/protocol/control.h"
#include "instances/shared/scoreboard/scoreboard.h"
#include "instances/supervisor/watch/memory_watch.h"
#include "instances/supervisor/watch/socket_watch.h"

namespace velocity {

class Watcher {
 public:
  // The server as it is now.
  struct View {
    std::vector<const Scoreboard*> scoreboards;  // Of each edge that has clients.
    std::vector<pid_t> children;                 // Instances and zygotes.
  };

  struct MemoryTotals {
    std::uint64_t workers_measured = 0;
    MemoryReading workers;
    std::uint64_t server_pss_kb = 0;  // Of the supervisor and its children.
  };

  // With kOff, it looks only when it is asked, and only at sockets.
  Watcher(uring::Loop& loop, ProbeUse use, MemoryFiles& files, std::function<View()> view);

  [[nodiscard]] ProbeUse use() const { return use_; }
  [[nodiscard]] bool has_probe() const { return probe_ != nullptr; }
  [[nodiscard]] std::string_view source() const { return probe_ ? "ebpf" : "proc"; }
  [[nodiscard]] const MemoryTotals& memory() const { return totals_; }

  // After an edge has come or gone.
  void refresh(std::vector<TcpEndpoint> listeners);
  // These two look now.
  std::optional<CloseWaitFigures> close_wait();
  control::Connections connections();

 private:
  void tick();
  void publish_memory();
  [[nodiscard]] std::vector<MemoryWatch::Subject> subjects() const;
  [[nodiscard]] std::vector<ServerProcess> processes() const;

  ProbeUse use_;
  MemoryFiles& files_;
  std::function<View()> view_;
  std::unique_ptr<bpf::Probe> probe_;
  SocketWatch sockets_;
  MemoryWatch memory_;
  MemoryTotals totals_;
  uring::Timer tick_;
};

}  // namespace velocity
