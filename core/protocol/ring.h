// The response ring: memory that one worker writes and its instance sends from.
//
// The worker alone decides where bytes go, and names each stretch in a Report. The instance gives
// stretches back in the order of their reports. It sends a request, or a batch of them, only once
// it has given back everything, so most responses lie on the same page as the header.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/units.h"
#include "core/system/shared_memory.h"

namespace velocity {

// Of a worker's kept connections to databases.
template <class Number>
struct BasicConnectionCounts {
  Number opened;
  Number reused;
  Number discarded;
};
using ConnectionCounts = BasicConnectionCounts<std::uint32_t>;
using SharedConnectionCounts = BasicConnectionCounts<std::atomic<std::uint32_t>>;

struct RingHeader {
  // The worker raises it by one to take a request, before that can have any effect. The instance
  // raises it past those that it recalls.
  std::atomic<std::uint32_t> taken_sequence;
  // Written by the worker.
  std::atomic<std::uint32_t> worker_waits;      // Set before it sleeps on `returned_bytes`.
  std::atomic<std::uint32_t> rewound_sequence;  // Set after the two figures of that rewind.
  std::atomic<std::uint32_t> rewind_nanoseconds;
  std::atomic<std::uint32_t> rewind_pages;
  // Written by the instance.
  std::atomic<std::uint32_t> returned_bytes;    // A futex. Heads and bodies, in all, modulo 2^32.
  std::atomic<std::uint32_t> aborted_sequence;  // The client of this request has gone.
  std::atomic<std::uint32_t> sent_sequence;     // Of the first request in the last packet.
  // Written by the worker, and read only when a script's time seems to be up.
  std::atomic<std::uint32_t> limit_sequence;  // Set after the two figures of its time limit.
  std::atomic<std::uint32_t> limit_seconds;
  std::atomic<Time> limit_set_at;
  std::atomic<Time> wrote_at;
  std::atomic<Time> taken_at;  // Read only for a request that was sent ahead.
  // Written by the worker. The instance takes them at each report, and leaves zeros.
  SharedConnectionCounts connections;
};

inline constexpr std::size_t kRingMappingBytes = 2 * kMiB;
inline constexpr std::size_t kRingDataOffset = 128;
inline constexpr std::size_t kRingDataBytes = kRingMappingBytes - kRingDataOffset;
static_assert(sizeof(RingHeader) <= kRingDataOffset);

struct RewindCost {
  Duration time;
  std::size_t pages;
};

// A script's max_execution_time.
struct OwnTimeLimit {
  std::chrono::duration<std::uint32_t> span{};  // 0 for none.
  Time set_at;                                  // Long ago, for the one that it began with.
};

// The instance's side. It trusts nothing that the worker wrote.
class RingReader {
 public:
  explicit RingReader(SharedMapping mapping) : mapping_{std::move(mapping)} {}
  ~RingReader();

  // Nothing if the stretch lies outside the ring, or more is claimed than the ring holds.
  // The worker can still change the bytes: copy what must be checked.
  std::optional<std::string_view> borrow(std::uint64_t offset, std::uint64_t bytes);
  void give_back(std::size_t bytes);
  [[nodiscard]] std::size_t borrowed_bytes() const { return borrowed_bytes_; }

  [[nodiscard]] bool was_taken(std::uint32_t sequence) const {
    return static_cast<std::int32_t>(header().taken_sequence - sequence) >= 0;
  }
  // Whether the count of taken requests is none that it can be, while those from `first` to `last`
  // are out. The worker then takes no more.
  [[nodiscard]] bool is_overwritten(std::uint32_t first, std::uint32_t last) const {
    return header().taken_sequence - (first - 1) > last - (first - 1);
  }
  // The worker takes no more of the requests up to `last`. Returns how many of them it has left.
  std::uint32_t recall(std::uint32_t last) { return last - header().taken_sequence.exchange(last); }
  // Nothing until the worker has rewound after that request.
  [[nodiscard]] std::optional<RewindCost> rewind_cost(std::uint32_t sequence) const {
    if (header().rewound_sequence != sequence) return std::nullopt;
    return RewindCost{std::chrono::nanoseconds{header().rewind_nanoseconds}, header().rewind_pages};
  }
  [[nodiscard]] std::optional<OwnTimeLimit> own_time_limit(std::uint32_t sequence) const {
    if (header().limit_sequence != sequence) return std::nullopt;
    return OwnTimeLimit{decltype(OwnTimeLimit::span){header().limit_seconds.load()},
                        header().limit_set_at};
  }
  [[nodiscard]] ConnectionCounts take_connection_counts() {
    const auto take = [](auto& count) { return count != 0 ? count.exchange(0) : 0; };
    auto& [opened, reused, discarded] = header().connections;
    return {take(opened), take(reused), take(discarded)};
  }
  // When a script last added a few KB to its output, which need not have been reported yet.
  [[nodiscard]] Time wrote_at() const { return header().wrote_at; }
  [[nodiscard]] Time taken_at() const { return header().taken_at; }
  void note_sent(std::uint32_t sequence) {
    header().sent_sequence.store(sequence, std::memory_order_relaxed);
  }
  void abort(std::uint32_t sequence) { header().aborted_sequence = sequence; }

 private:
  [[nodiscard]] RingHeader& header() const {
    return *reinterpret_cast<RingHeader*>(mapping_.data());
  }

  [[nodiscard]] std::string_view ever_borrowed() const {
    return {mapping_.data() + kRingDataOffset, highest_end_};
  }

  SharedMapping mapping_;
  std::size_t highest_end_ = 0;  // Of any stretch. It bounds what is poisoned.
  std::size_t borrowed_bytes_ = 0;
  std::uint32_t returned_bytes_ = 0;
};

}  // namespace velocity
