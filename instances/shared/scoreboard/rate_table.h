// How much of its rate limits each client has used, in shared memory that lasts as long as the
// server. Any instance writes any word of it, so there is no lock that a dead one could keep.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "core/base/result.h"
#include "core/routing/site.h"

namespace velocity {

// By the generic cell rate algorithm, an entry is only the time at which its client has the whole
// burst again. After that time the entry is free. When none is, the one nearest to it gives way.
class RateTable {
 public:
  static constexpr std::size_t kEntries = 262'144;

  // Before the first instance starts. Then no client can tell whose entries lie beside its own.
  Result<> seed();

  // Counts a request and returns zero, or else says how long the client must wait.
  // `zone` names the limit, and `address` is as in an Endpoint.
  Duration take(std::string_view zone, std::string_view address, const RateLimit& limit, Time now);

 private:
  // A cache line. Each word has a part of its key's hash, and the time in microseconds on Clock.
  using Bucket = std::array<std::atomic<std::uint64_t>, 8>;

  std::array<char, 16> salt_;
  alignas(sizeof(Bucket)) std::array<Bucket, kEntries / std::tuple_size_v<Bucket>> buckets_;
};

}  // namespace velocity
