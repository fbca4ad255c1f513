#include "php/request/heap_watch.h"

#include <malloc.h>

#include <algorithm>

#include "php/zend/api.h"

namespace velocity {
namespace {

constexpr std::size_t kDefaultCeilingBytes = 256 * kMiB;
// Counting walks malloc's free lists. Little memory can be filled in so short a time.
constexpr Duration kCountInterval = std::chrono::milliseconds{10};

// Set once, in the zygote.
struct HeapLimits {
  std::size_t ceiling_bytes = 0;  // 0 for none.
  std::size_t inherited_malloc_bytes = 0;
} heap_limits;

std::size_t count_malloc_bytes() {
  const struct mallinfo2 heap = ::mallinfo2();
  const std::size_t used = heap.uordblks + heap.hblkhd;
  return used - std::min(used, heap_limits.inherited_malloc_bytes);
}

// Its first chunk is inherited.
std::size_t count_zend_bytes() {
  return std::max(zend_memory_usage(true), ZEND_MM_CHUNK_SIZE) - ZEND_MM_CHUNK_SIZE;
}

// Zend keeps chunks for as much as recent requests used. A lower limit makes it return them.
void return_cached_memory() {
  zend_set_memory_limit(ZEND_MM_CHUNK_SIZE);
  zend_set_memory_limit(PG(memory_limit));
  ::malloc_trim(0);
}

double in_mb(std::size_t bytes) { return static_cast<double>(bytes) / kMiB; }

}  // namespace

void prepare_heap_watch(const ZygoteConfig& config) {
  if (config.fork_per_request || config.warmup) return;  // Neither keeps a heap.
  // Without a limit it is -1, which becomes the largest size.
  const auto memory_limit = static_cast<std::size_t>(PG(memory_limit));
  heap_limits = {config.memory_ceiling_mb < 0 ? std::min(kDefaultCeilingBytes, memory_limit / 4 * 3)
                                              : config.memory_ceiling_mb * kMiB,
                 count_malloc_bytes()};
}

bool HeapWatch::may_be_above_ceiling() {
  if (heap_limits.ceiling_bytes == 0) return false;
  if (const Time now = Clock::now(); now >= next_count_at_) {
    next_count_at_ = now + kCountInterval;
    malloc_bytes_ = count_malloc_bytes();
  }
  return count_zend_bytes() + malloc_bytes_ > heap_limits.ceiling_bytes;
}

std::string HeapWatch::describe_excess() {
  malloc_bytes_ = count_malloc_bytes();
  if (count_zend_bytes() + malloc_bytes_ <= heap_limits.ceiling_bytes) return {};
  return_cached_memory();
  const std::size_t held = count_zend_bytes() + malloc_bytes_;
  if (held <= heap_limits.ceiling_bytes) return {};
  return fmt::format(
      "its heap holds {:.1f} MB ({:.1f} MB of it from malloc), above the ceiling of {:g} MB "
      "(Q.webserver.workerMemoryCeiling)",
      in_mb(held), in_mb(malloc_bytes_), in_mb(heap_limits.ceiling_bytes));
}

}  // namespace velocity
