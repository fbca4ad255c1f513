// The master is a copy of a release's first PHP, stopped halfway through its start: extensions have
// made their shared memory, and OPcache has yet to make its own. Each later zygote is forked from
// it and finishes that start. So all of them share one APCu, and each has an OPcache of its own.
#pragma once

#include "core/protocol/channel.h"
#include "core/protocol/zygote_config.h"

namespace velocity {

// What the supervisor has given this zygote.
struct ZygoteSetup {
  Channel supervisor;
  ZygoteConfig config;
  bool checks_apcu = false;
};

// Call before PHP starts. That start then returns in this process and again in each later zygote,
// where `setup` has become that zygote's.
void fork_master_during_start(Fd master_channel, ZygoteSetup& setup);

}  // namespace velocity
