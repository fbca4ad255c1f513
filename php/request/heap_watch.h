// Q.webserver.workerMemoryCeiling: what a worker's two heaps, Zend's and malloc's, hold between
// requests beyond what it inherited from the zygote.
#pragma once

#include <string>

#include "core/base/units.h"
#include "core/protocol/zygote_config.h"

namespace velocity {

// Last of all that the zygote prepares.
void prepare_heap_watch(const ZygoteConfig& config);

class HeapWatch {
 public:
  // Late in PHP's shutdown, while the request's memory still counts. It makes no system call.
  [[nodiscard]] bool may_be_above_ceiling();

  // After the shutdown. Empty unless the heaps, emptied of their caches, are above the ceiling.
  [[nodiscard]] std::string describe_excess();

 private:
  Time next_count_at_;
  std::size_t malloc_bytes_ = 0;
};

}  // namespace velocity
