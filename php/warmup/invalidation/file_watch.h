// The paths that the warm-up read, listed or found missing, and whether they still are what it saw.
// Workers mark those that a request writes or invalidates, in memory shared with the zygote.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "core/protocol/control.h"
#include "php/warmup/tracing/file_stamp.h"

namespace velocity::file_watch {

// In the zygote, before the warm-up's scripts and before its snapshot.
void begin_recording();
Result<> end_recording();

// While recording, for a file that PHP reads past its streams.
void add(const std::string& path);

// While recording. A script that reads a file which `is_as_expected` refuses ends as by exit(), and
// the warm state is stale from its start. An empty function ends that.
void expect(std::function<bool(const std::string& path, FileAspect aspect)> is_as_expected);
bool has_met_unexpected();

// While recording, for a warm state that requests can do without. Any file that a request writes
// makes that state stale at once.
void track_staleness();
bool is_stale();
bool tracks_staleness();

// kAllButScripts still notices a script that is gone.
enum class Scope { kMarked, kAllButScripts, kAll };
// Each change is told once, and a few at a time.
std::vector<control::Outdated> find_changes(Scope scope);

}  // namespace velocity::file_watch
