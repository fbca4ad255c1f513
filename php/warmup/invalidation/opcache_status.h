// Asks OPcache from the zygote, between requests, whatever opcache.restrict_api and
// disable_functions allow scripts. Its shared memory has no public layout, so this goes through
// opcache_get_status(), on a heap that no fork inherits.
#pragma once

#include "core/base/result.h"

namespace velocity {

class OpcacheStatus {
 public:
  enum class Restart { kNone, kAskedFor, kOutOfRoom };

  // Before the warm-up. OPcache does not say why a restart is pending, so calls are marked.
  static Result<> observe_resets();

  OpcacheStatus();

  [[nodiscard]] Restart pending_restart() const;

 private:
  void* heap_;  // PHP's headers stay out of this one.
};

}  // namespace velocity
