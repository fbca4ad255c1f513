// Starts the zygotes of one release. The first is executed, and leaves a master behind that forks
// the others, so that they all share one APCu. See php/zygote/master.h.
#pragma once

#include "instances/supervisor/process/managed_process.h"

namespace velocity {

class PhpMaster {
 public:
  PhpMaster(uring::Loop& loop, Children& children, const Program& php)
      : loop_{loop}, children_{children}, php_{php} {}

  Result<std::unique_ptr<ManagedProcess>> start_zygote(const ZygoteConfig& config,
                                                       ManagedProcess::Events events,
                                                       control::Fork order = {});
  // The next zygote starts PHP afresh, with an empty APCu.
  void discard() { process_.reset(); }

 private:
  uring::Loop& loop_;
  Children& children_;
  const Program& php_;
  std::unique_ptr<ManagedProcess> process_;
};

}  // namespace velocity
