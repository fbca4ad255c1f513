#include "instances/supervisor/watch/memory_watch.h"

#include <algorithm>
#include <ctime>

namespace velocity {
namespace {

using std::chrono::milliseconds;

// CPU time a round.
constexpr Duration kUnreadBudget = milliseconds{3};
constexpr Duration kChangedBudget = milliseconds{6};
constexpr Duration kSweepBudget = milliseconds{2};

constexpr Duration kSlice = milliseconds{2};
constexpr Duration kPauseAfterSlice = milliseconds{2};
// A worker gives memory back when it has been idle for 2 s.
constexpr Duration kSettlingTime = milliseconds{2500};
// A movement this large goes ahead of workers that have waited longer.
constexpr std::uint64_t kNotableKb = 1024;

Duration own_cpu_time() {
  timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

}  // namespace

MemoryWatch::MemoryWatch(uring::Loop& loop, bpf::Probe* probe, const MemoryFiles& files,
                         std::function<void()> on_round_end)
    : loop_{loop},
      probe_{probe},
      files_{files},
      on_round_end_{std::move(on_round_end)},
      slice_{loop, [this] { read_slice(); }} {}

const MemoryWatch::Measured* MemoryWatch::find(pid_t pid) const {
  const auto entry = entries_.find(pid);
  return entry != entries_.end() && entry->second.measured ? &*entry->second.measured : nullptr;
}

void MemoryWatch::begin_round(std::span<const Subject> subjects) {
  take_stock(subjects);
  if (probe_ != nullptr) {
    for (const ProbeMovement& movement : probe_->read_counters()) {
      const auto entry = entries_.find(static_cast<pid_t>(movement.pid));
      if (entry != entries_.end()) entry->second.moved_kb += movement.moved_kb;
    }
  }
  // A pool that grows is read at once, but one that keeps replacing its workers earns nothing.
  if (entries_.size() > most_entries_) {
    free_readings_ += entries_.size() - std::exchange(most_entries_, entries_.size());
  }
  // A debt is carried over, and a surplus is not.
  unread_.credit = std::min(unread_.credit, Duration{}) + kUnreadBudget;
  changed_.credit = std::min(changed_.credit, Duration{}) + kChangedBudget;
  sweep_.credit = std::min(sweep_.credit, Duration{}) + kSweepBudget;
  fill_queues();
  read_slice();
}

void MemoryWatch::take_stock(std::span<const Subject> subjects) {
  ++round_;
  for (const Subject& subject : subjects) {
    const auto [place, is_new] = entries_.try_emplace(subject.pid, Entry{subject});
    Entry& entry = place->second;
    if (is_new && subject.is_worker && probe_ != nullptr) probe_->add_worker(subject.pid);
    if (subject.is_busy || subject.requests != entry.subject.requests) {
      entry.changing_until = loop_.now() + kSettlingTime;
    }
    entry.subject = subject;
    entry.round = round_;
  }
  std::erase_if(entries_, [this](const auto& each) {
    const bool has_gone = each.second.round != round_;
    if (has_gone && probe_ != nullptr) probe_->remove_worker(each.first);
    return has_gone;
  });
}

void MemoryWatch::fill_queues() {
  for (Queue* queue : {&unread_, &changed_, &sweep_}) queue->entries.clear();
  for (auto& [pid, entry] : entries_) {
    const bool has_changed = entry.moved_kb != 0 || entry.tried_at < entry.changing_until;
    (!entry.measured ? unread_ : has_changed ? changed_ : sweep_).entries.push_back(&entry);
  }
  const auto urgency = [](const Entry* entry) {
    return std::pair{entry->moved_kb / kNotableKb, -entry->tried_at.time_since_epoch()};
  };
  for (Queue* queue : {&unread_, &changed_, &sweep_})
    std::ranges::sort(queue->entries, {}, urgency);
}

void MemoryWatch::read_slice() {
  for (const Time end = Clock::now() + kSlice; read_next();) {
    if (Clock::now() >= end) return slice_.set(Clock::now() + kPauseAfterSlice);
  }
  slice_.cancel();
  on_round_end_();
}

bool MemoryWatch::read_next() {
  for (Queue* queue : {&changed_, &unread_, &sweep_}) {
    const bool is_free = queue == &unread_ && free_readings_ > 0;
    if (queue->entries.empty() || (queue->credit <= Duration{} && !is_free)) continue;
    const Duration before = own_cpu_time();
    read(*queue->entries.back());
    queue->entries.pop_back();
    if (is_free) {
      --free_readings_;
    } else {
      queue->credit -= own_cpu_time() - before;
    }
    return true;
  }
  return false;
}

void MemoryWatch::read(Entry& entry) {
  const pid_t pid = entry.subject.pid;
  const std::optional<MemoryReading> reading = files_.read(pid);
  entry.tried_at = Clock::now();
  entry.moved_kb = 0;
  if (!reading) return;
  entry.measured = {*reading, entry.tried_at};
  if (probe_ != nullptr) {
    probe_->record_pss(pid, reading->pss_kb, reading->private_kb, entry.tried_at);
  }
}

}  // namespace velocity
