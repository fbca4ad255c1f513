// With `output_buffering`, PHP copies all that a script echoes into its buffer, and only then sees
// that the buffer is full. A framework echoes its whole page at once, so that copy is worth saving.
#pragma once

namespace velocity {

// Once PHP has started.
void bypass_buffer_for_large_output();

}  // namespace velocity
