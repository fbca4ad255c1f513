// Keeps count of the server's sockets in CLOSE-WAIT, and logs those that linger.
#pragma once

#include <functional>
#include <optional>
#include <unordered_set>

#include "bpf/probe.h"
#include "instances/supervisor/watch/holders.h"

namespace velocity {

struct CloseWaitFigures {
  std::uint64_t count = 0;
  std::uint64_t total = 0;  // Without the probe, only those that a look has met.
  Duration oldest{};
};

class SocketWatch {
 public:
  using ListProcesses = std::function<std::vector<ServerProcess>()>;

  // Without a probe, it asks sock_diag.
  SocketWatch(bpf::Probe* probe, ListProcesses list_processes);

  void follow(std::vector<TcpEndpoint> listeners);
  // Nothing when the kernel does not tell.
  std::optional<CloseWaitFigures> look();
  // As of the last look. It writes one line at most, and none twice for a socket.
  void log_lingering();
  [[nodiscard]] std::vector<SocketHolder> holders() const;

 private:
  [[nodiscard]] ProbeListener key_of(const TcpEndpoint& listener) const;
  Result<bpf::WaitingSockets> read_waiting();
  Result<std::vector<ListedSocket>> list_and_correct_probe();

  bpf::Probe* probe_;
  ListProcesses list_processes_;
  std::uint32_t network_namespace_ = 0;
  std::vector<TcpEndpoint> listeners_;
  bpf::WaitingSockets waiting_;
  std::unordered_set<std::uint64_t> logged_;
  std::uint64_t sockets_met_ = 0;
  bool failure_was_logged_ = false;
};

}  // namespace velocity
