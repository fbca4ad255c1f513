// What a worker carries from one request to the next. It lives on the worker's stack, and points
// into no heap.
#pragma once

#include "php/file_facts.h"
#include "php/sapi/heap_watch.h"
#include "php/sapi/kept_globals.h"
#include "php/sapi/time_limit.h"
#include "php/slow_log/watchdog.h"

namespace velocity {

struct WorkerState {
  KeptGlobals globals;
  FileFacts file_facts;
  HeapWatch heap;
  CpuTimer cpu_timer;
  Watchdog* watchdog = nullptr;  // Null without a slow log.
};

}  // namespace velocity
