#include "instances/shared/scoreboard/rate_table.h"

#include <unistd.h>

#include <algorithm>
#include <string>

namespace velocity {
namespace {

constexpr unsigned kRateTimeBits = 50;  // 35 years since the boot.
constexpr std::uint64_t kRateTimeMask = (std::uint64_t{1} << kRateTimeBits) - 1;

std::uint64_t in_whole_microseconds(Duration duration) {
  return std::chrono::round<std::chrono::microseconds>(duration).count();
}

}  // namespace

Result<> RateTable::seed() {
  if (::getentropy(salt_.data(), salt_.size()) != 0) return fail_errno("cannot make a secret");
  return {};
}

Duration RateTable::take(std::string_view zone, std::string_view address, const RateLimit& limit,
                         Time now) {
  static thread_local std::string key;  // Kept only for its capacity.
  key.assign(salt_.data(), salt_.size()).append(zone).append(1, '\0').append(network_of(address));
  const std::uint64_t hash = std::hash<std::string>{}(key);
  const std::uint64_t tag = hash & ~kRateTimeMask;
  Bucket& bucket = buckets_[hash % buckets_.size()];

  const std::uint64_t now_us = in_whole_microseconds(now.time_since_epoch());
  const std::uint64_t interval_us = in_whole_microseconds(limit.interval);
  const std::uint64_t allowed_until_us = now_us + (limit.burst - 1) * interval_us;
  // The client's own entry comes first, and then the one whose time is the earliest.
  const auto rank = [tag](std::uint64_t word) {
    return std::pair{(word & ~kRateTimeMask) != tag, word & kRateTimeMask};
  };
  for (;;) {
    std::array<std::uint64_t, std::tuple_size_v<Bucket>> words{};
    std::ranges::copy(bucket, words.begin());
    const auto chosen = std::ranges::min_element(words, {}, rank);
    const auto [is_others, time_us] = rank(*chosen);
    const std::uint64_t due_us = is_others ? now_us : std::max(time_us, now_us);
    if (due_us > allowed_until_us) return std::chrono::microseconds{due_us - allowed_until_us};
    const std::uint64_t counted = tag | std::min(due_us + interval_us, kRateTimeMask);
    if (bucket[chosen - words.begin()].compare_exchange_weak(*chosen, counted)) return {};
  }
}

}  // namespace velocity
