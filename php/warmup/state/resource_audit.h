// What a warm-up leaves outside memory. Files can be opened again for each request; anything else
// would be shared by all workers, or gone after the first request, and is refused.
#pragma once

#include <vector>

#include "php/rewind/descriptors.h"
#include "php/rewind/mappings.h"

namespace velocity {

class ResourceAudit {
 public:
  // Before the warm-up.
  static Result<ResourceAudit> note_start();

  // After it, as the worker user. An error completes "the warm-up ...", and names the fix.
  [[nodiscard]] Result<std::vector<WarmFile>> inspect() const;

 private:
  [[nodiscard]] Result<> refuse_shared_memory() const;

  std::vector<int> descriptors_;
  std::vector<Mapping> mappings_;
  // An extension may start one as PHP loads it. Workers do without, as php-fpm's do.
  std::size_t threads_ = 1;
};

}  // namespace velocity
