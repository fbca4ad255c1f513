// What a worker carries from one request to the next. It lives on the worker's stack, and points
// into no heap.
#pragma once

#include "php/file_facts.h"
#include "php/sapi/heap_watch.h"
#include "php/sapi/kept_globals.h"

namespace velocity {

struct WorkerState {
  KeptGlobals globals;
  FileFacts file_facts;
  HeapWatch heap;
};

}  // namespace velocity
