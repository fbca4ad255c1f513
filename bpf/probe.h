// Loads the probe, and reads and writes its maps. It holds descriptors and no mapping, so a forked
// child is rid of it by closing those, and the kernel unloads it however this process ends.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "bpf/records.h"
#include "core/base/result.h"
#include "core/base/units.h"

struct velocity_probe;

namespace velocity::bpf {

// By the socket's cookie.
using WaitingSockets = std::unordered_map<std::uint64_t, ProbeSocket>;

class Probe {
 public:
  // The error's code is EPERM without the privilege.
  static Result<std::unique_ptr<Probe>> load();

  explicit Probe(velocity_probe* skeleton) : skeleton_{skeleton} {}
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe();

  void add_listener(const ProbeListener& listener);
  void remove_listener(const ProbeListener& listener);

  // Fails when there are more than the map holds.
  [[nodiscard]] Result<WaitingSockets> waiting_sockets() const;
  [[nodiscard]] ProbeTotals totals() const;
  // For changes that the tracepoint did not see.
  void add_socket(std::uint64_t cookie, const ProbeSocket& socket);
  void remove_socket(std::uint64_t cookie);

  // One that finds the map full is never reported as moved.
  void add_worker(pid_t pid);
  void remove_worker(pid_t pid);
  // One pass of the iterator, which updates every worker's counters in the map.
  std::vector<ProbeMovement> read_counters();
  void record_pss(pid_t pid, std::uint64_t pss_kb, std::uint64_t private_kb, Time read_at);

 private:
  velocity_probe* skeleton_;
};

}  // namespace velocity::bpf
