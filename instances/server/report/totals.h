// The scoreboard summed over all instances, for the reports to format.
#pragma once

#include <map>
#include <string_view>

#include "instances/shared/scoreboard/scoreboard.h"
#include "instances/shared/scoreboard/server_row.h"

namespace velocity {

struct HistogramTotal {
  std::array<std::uint64_t, Histogram::kBounds.size() + 1> counts{};
  Duration sum{};

  void add(const Histogram& histogram);
  void add(const HistogramTotal& other);
};

struct Totals {
  std::map<std::uint64_t, std::array<std::uint64_t, kRequestKindNames.size()>> requests_by_status;
  std::array<HistogramTotal, kRequestKindNames.size()> latency;
  HistogramTotal queue_wait;
  HistogramTotal reset_time;
  std::array<std::uint64_t, kReplacementReasonNames.size()> replacements{};
};

Totals add_up(const Scoreboard& scoreboard);
std::uint64_t sum_of(const Scoreboard& scoreboard, Figure Counters::*counter);
std::uint64_t sum_of(const Scoreboard& scoreboard, Figure Gauges::*gauge);
// With the instances that a reload has replaced, and that still finish their requests.
std::uint64_t sum_with_draining(const Scoreboard& scoreboard, Figure Gauges::*gauge);
std::uint64_t draining_workers(const Scoreboard& scoreboard);

std::array<std::size_t, kApplicationStateNames.size()> count_states(const ApplicationBoard& board);

// From a time on the scoreboard, which may be 0 for none or be a little newer than `now`.
Duration time_since(std::uint64_t clock_ns, Time now);

std::string_view observation_source(const Observations& observations);

}  // namespace velocity
