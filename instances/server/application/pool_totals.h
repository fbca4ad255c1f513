// The sums of an instance's pools, in all and by application, which it keeps in the scoreboard.
#pragma once

#include <cstdint>

#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity::server {

struct PoolFigures {
  std::uint64_t busy = 0;
  std::uint64_t idle = 0;
  std::uint64_t starting = 0;
  std::uint64_t draining = 0;  // Workers.
  std::uint64_t size = 0;
  std::uint64_t pending = 0;
  std::uint64_t awaited = 0;
  std::uint64_t empty_pools = 0;

  bool operator==(const PoolFigures&) const = default;
};

class PoolTotals {
 public:
  explicit PoolTotals(Gauges& gauges) : gauges_{gauges} {}

  // Puts one pool's `figures` in the place of what was `counted` for it.
  void replace(PoolFigures& counted, const PoolFigures& figures, ApplicationCell& application,
               Time now) {
    if (figures == counted) return;
    // Unsigned differences wrap to the right result.
    const auto add_difference = [&](auto& gauges) {
      gauges.busy_workers.add(figures.busy - counted.busy);
      gauges.idle_workers.add(figures.idle - counted.idle);
      gauges.starting_workers.add(figures.starting - counted.starting);
      gauges.draining_workers.add(figures.draining - counted.draining);
      gauges.pending_requests.add(figures.pending - counted.pending);
    };
    add_difference(gauges_);
    add_difference(application.gauges);
    gauges_.pool_size.add(figures.size - counted.size);
    awaited_ += figures.awaited - counted.awaited;
    empty_pools_ += figures.empty_pools - counted.empty_pools;
    counted = figures;

    Figure& since = gauges_.no_workers_since_ns;
    if (empty_pools_ == 0 || since.get() == 0)
      since.set(empty_pools_ == 0 ? 0 : now.time_since_epoch().count());
  }

  // Requests whose clients wait for a worker.
  [[nodiscard]] unsigned awaited() const { return static_cast<unsigned>(awaited_); }

 private:
  Gauges& gauges_;
  std::uint64_t awaited_ = 0;
  std::uint64_t empty_pools_ = 0;
};

}  // namespace velocity::server
