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
  // One ladder serves all, from a rewind's 10 microseconds to a script's 10,000 seconds. No bound
  // is more than a tenth above the one before, which limits the error of a quantile.
  static constexpr auto kBounds = [] {
    constexpr std::array kSteps{10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 22, 24, 25, 27,
                                29, 30, 33, 36, 39, 42, 46, 50, 55, 60, 66, 72, 79, 86, 93};
    constexpr std::size_t kDecades = 9;
    std::array<Duration, kDecades * kSteps.size() + 1> bounds{};
    Duration unit = std::chrono::microseconds{1};
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      if (i > 0 && i % kSteps.size() == 0) unit *= 10;
      bounds[i] = kSteps[i % kSteps.size()] * unit;
    }
    return bounds;
  }();

  std::array<Figure, kBounds.size() + 1> counts;  // Up to each bound, and beyond the last.
  Figure sum_ns;

  void observe(Duration time) {
    counts[std::ranges::lower_bound(kBounds, time) - kBounds.begin()].add();
    sum_ns.add(time.count());
  }
};

}  // namespace velocity
