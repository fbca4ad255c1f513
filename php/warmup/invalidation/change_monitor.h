// Tells the supervisor when a warm state has become outdated: by a change to one of its files, or
// by a restart that OPcache waits for. It runs in the zygote's loop.
#pragma once

#include "core/base/units.h"
#include "core/protocol/channel.h"
#include "php/warmup/invalidation/file_watch.h"
#include "php/warmup/invalidation/opcache_status.h"

namespace velocity {

class ChangeMonitor {
 public:
  // Once the warm state is final.
  ChangeMonitor();

  // Does what is due, and returns the time until more is.
  Duration check(Channel& supervisor);

 private:
  void check_opcache(Channel& supervisor);
  void check_files(Channel& supervisor, Time now);

  OpcacheStatus opcache_;
  bool restart_is_known_ = false;
  file_watch::Scope scope_ = file_watch::Scope::kAll;
  Duration files_interval_{};
  Time files_due_at_;
  Time due_at_;
};

}  // namespace velocity
