// Values in shared memory that one process writes and others read without a lock.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/units.h"

namespace velocity {

// With a single writer, plain loads and stores do: no locked instruction is needed.
class Figure {
 public:
  [[nodiscard]] std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }
  void set(std::uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  void add(std::uint64_t amount = 1) { set(get() + amount); }

 private:
  std::atomic<std::uint64_t> value_;
};

// Longer text is cut. A reader may get a mix of two texts, so it is only for showing.
template <std::size_t Capacity>
class SharedText {
 public:
  [[nodiscard]] std::string get() const {
    return {bytes_.data(), std::min<std::size_t>(size_.get(), Capacity)};
  }
  void set(std::string_view text) { size_.set(text.copy(bytes_.data(), Capacity)); }

 private:
  Figure size_;
  std::array<char, Capacity> bytes_;
};

struct Histogram {
  // One ladder serves all, from a rewind's microseconds to a slow script's seconds.
  static constexpr auto kBounds = [] {
    using namespace std::chrono_literals;
    return std::to_array<Duration>({10us,   25us, 50us,   100us, 250us, 500us, 1ms,
                                    2500us, 5ms,  10ms,   25ms,  50ms,  100ms, 250ms,
                                    500ms,  1s,   2500ms, 5s,    10s,   30s});
  }();

  std::array<Figure, kBounds.size() + 1> counts;  // Up to each bound, and beyond the last.
  Figure sum_ns;

  void observe(Duration time) {
    counts[std::ranges::lower_bound(kBounds, time) - kBounds.begin()].add();
    sum_ns.add(time.count());
  }
};

}  // namespace velocity
