#include "instances/shared/scoreboard/counters.h"

namespace velocity {

void Counters::count_request(const RequestRecord& record, Time now) {
  const auto kind = static_cast<std::size_t>(record.kind);
  counts_of(std::clamp(record.status, kStatusMin, kStatusMax)).by_kind[kind].add();
  latency[kind].observe(now - record.began_at);
  if (record.worker != 0) queue_wait.observe(record.queue_wait);
}

// A site uses a handful of statuses, and the common ones come early.
StatusCounts& Counters::counts_of(int status) {
  const std::size_t seen = std::min(statuses().size(), statuses_.size() - 1);
  for (StatusCounts& counts : std::span{statuses_}.first(seen)) {
    if (counts.status.get() == static_cast<std::uint64_t>(status)) return counts;
  }
  statuses_[seen].status.set(status);
  statuses_seen_.set(seen + 1);
  return statuses_[seen];
}

Replacement& Counters::count_replacement(ReplacementReason reason) {
  const auto row = static_cast<std::size_t>(reason);
  Replacement& oldest = recent_[row][replacements[row].get() % kReplacementsKept];
  replacements[row].add();
  return oldest;
}

std::span<const StatusCounts> Counters::statuses() const {
  return std::span{statuses_}.first(std::min<std::size_t>(statuses_seen_.get(), statuses_.size()));
}

std::span<const Replacement> Counters::recent_replacements(std::size_t reason) const {
  return std::span{recent_[reason]}.first(
      std::min<std::size_t>(replacements[reason].get(), kReplacementsKept));
}

}  // namespace velocity
