// The files that the warm-up included or read, and whether they still are what it saw. Workers
// mark those that a request writes or invalidates, in memory that they share with the zygote.
#pragma once

#include <vector>

#include "core/base/result.h"
#include "core/protocol/control.h"

namespace velocity::file_watch {

// In the zygote, before the warm-up's scripts and before its snapshot.
void begin_recording();
Result<> end_recording();

enum class Scope { kInvalidated, kAll };
// Each change is told once, and a few at a time.
std::vector<control::Outdated> find_changes(Scope scope);

}  // namespace velocity::file_watch
