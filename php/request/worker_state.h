// What a worker carries from one request to the next. It lives on the worker's stack, and points
// into no heap.
#pragma once

#include "php/process/file_facts.h"
#include "php/request/cpu_timer.h"
#include "php/request/heap_watch.h"
#include "php/request/kept_globals.h"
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
