// What a warm-up registers for the response: output handlers, and the header callback. PHP drops
// them with the warm-up's own output, so they are set aside for each request. Both may bail out.
#pragma once

namespace velocity {

// Before the warm-up's output is discarded. What they have buffered is discarded too.
void suspend_output_handlers();
// Last in a request's start, so that they lie above the handlers that ini values start.
void resume_output_handlers();

}  // namespace velocity
