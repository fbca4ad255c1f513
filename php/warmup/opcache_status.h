// Asks OPcache from the zygote, between requests, whatever opcache.restrict_api and
// disable_functions allow scripts. Its shared memory has no public layout, so this goes through
// opcache_get_status(), on a heap that no fork inherits.
#pragma once

namespace velocity {

class OpcacheStatus {
 public:
  enum class Restart { kNone, kAskedFor, kOutOfRoom };

  OpcacheStatus();

  [[nodiscard]] Restart pending_restart() const;

 private:
  void* heap_;  // PHP's headers stay out of this one.
};

}  // namespace velocity
