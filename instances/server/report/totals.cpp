#include "instances/server/report/totals.h"

namespace velocity {

void HistogramTotal::add(const Histogram& histogram) {
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += histogram.counts[i].get();
  sum += Duration{histogram.sum_ns.get()};
}

void HistogramTotal::add(const HistogramTotal& other) {
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
  sum += other.sum;
}

Totals add_up(const Scoreboard& scoreboard) {
  Totals totals;
  for (const Counters& row : scoreboard.counters()) {
    for (const StatusCounts& counts : row.statuses()) {
      const std::uint64_t status = counts.status.get();
      if (status == 0) continue;  // It is being added.
      auto& by_kind = totals.requests_by_status[status];
      for (std::size_t i = 0; i < by_kind.size(); ++i) by_kind[i] += counts.by_kind[i].get();
    }
    for (std::size_t i = 0; i < row.latency.size(); ++i) totals.latency[i].add(row.latency[i]);
    totals.queue_wait.add(row.queue_wait);
    totals.reset_time.add(row.reset_time);
    for (std::size_t i = 0; i < row.replacements.size(); ++i) {
      totals.replacements[i] += row.replacements[i].get();
    }
  }
  return totals;
}

std::uint64_t sum_of(const Scoreboard& scoreboard, Figure Counters::*counter) {
  std::uint64_t sum = 0;
  for (const Counters& row : scoreboard.counters()) sum += (row.*counter).get();
  return sum;
}

std::uint64_t sum_of(const Scoreboard& scoreboard, Figure Gauges::*gauge) {
  std::uint64_t sum = 0;
  for (unsigned i = 0; i < scoreboard.instances(); ++i) sum += (scoreboard.gauges(i).*gauge).get();
  return sum;
}

std::uint64_t sum_with_draining(const Scoreboard& scoreboard, Figure Gauges::*gauge) {
  std::uint64_t sum = sum_of(scoreboard, gauge);
  for (const Scoreboard& old : scoreboard.draining()) sum += sum_of(old, gauge);
  return sum;
}

std::uint64_t draining_workers(const Scoreboard& scoreboard) {
  std::uint64_t sum = sum_with_draining(scoreboard, &Gauges::draining_workers);
  for (const Scoreboard& old : scoreboard.draining()) {
    sum += sum_of(old, &Gauges::busy_workers) + sum_of(old, &Gauges::idle_workers);
  }
  return sum;
}

std::array<std::size_t, kApplicationStateNames.size()> count_states(const ApplicationBoard& board) {
  std::array<std::size_t, kApplicationStateNames.size()> counts{};
  for (std::size_t i = 0; i < board.size(); ++i) ++counts[static_cast<std::size_t>(board.state(i))];
  return counts;
}

Duration time_since(std::uint64_t clock_ns, Time now) {
  const auto now_ns = static_cast<std::uint64_t>(now.time_since_epoch().count());
  return clock_ns == 0 || clock_ns > now_ns ? Duration::zero() : Duration{now_ns - clock_ns};
}

std::string_view observation_source(const Observations& observations) {
  return observations.by_probe.get() != 0 ? "ebpf" : "proc";
}

}  // namespace velocity
