// Where Zend's heap gets its memory in a process that is rewound. After the snapshot, new chunks
// come from a scratch area outside it: Zend needs only their first page clean, so the rest is never
// restored, and an ordinary request maps nothing.
#pragma once

#include <cstddef>

#include "core/base/result.h"

namespace velocity::chunks {

// Replaces Zend's heap. Before PHP's first request.
void install();

// Just before the snapshot. A request would scatter its blocks over the free room between warm
// ones, and each of those pages would have to be restored. This takes that room out of use, unless
// it is enough to be missed under memory_limit.
void fill_gaps();

// Around the snapshot, which must know of the area but not hold it.
Result<> reserve_scratch();
Result<> open_scratch();

// The most that this request has used at once. A rewind resets it.
unsigned scratch_peak();
// Gives the memory of all but the first `kept` back to the kernel.
void release_scratch(unsigned kept);

}  // namespace velocity::chunks
