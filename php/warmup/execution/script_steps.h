// The parts of php_execute_script(), for the requests that run something else in its place. Each
// may bail out.
#pragma once

namespace velocity {

// Ends the request's start-up, and starts the script's time limit.
void begin_script();

// False when the request is to end. An empty or null path is skipped.
bool run_included(const char* path);

// As a fatal error. False if there is none.
bool report_uncaught_exception();

}  // namespace velocity
