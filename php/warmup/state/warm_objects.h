// The end of a request, for the objects of a warm state. PHP would write to each of them, twice.
// Most have no destructor and hold nothing but memory, so these steps never look at those.
#pragma once

#include <cstdint>

namespace velocity::warm_objects {

// In the zygote, once it makes and frees no more objects.
void classify();

// A new object is about to take the place of one that has been freed.
void note_reuse(std::uint32_t handle);

// In place of the object store's own steps, and in their order. Both may bail out.
void call_destructors();
void release_outside_state();

}  // namespace velocity::warm_objects
