// What joins a new worker to whoever orders it: a channel and a ring, each with two ends.
#pragma once

#include "core/protocol/ring.h"
#include "core/system/packets.h"

namespace velocity {

struct WorkerEnds {
  struct Near {
    Fd channel;
    SharedMapping ring;
  };

  static Result<WorkerEnds> make() {
    auto pair = make_packet_pair();
    if (!pair) return fail(pair.error());
    auto memory = make_sealed_memory("velocity-ring", kRingMappingBytes);
    if (!memory) return fail(memory.error());
    auto mapping = SharedMapping::map(memory->borrow(), kRingMappingBytes);
    if (!mapping) return fail(mapping.error());
    return WorkerEnds{
        {std::move(pair->first), std::move(*mapping)}, std::move(pair->second), std::move(*memory)};
  }

  Near near;
  // These two go with control::Spawn.
  Fd far_channel;
  Fd far_ring;
};

}  // namespace velocity
