// Turns the status and headers that a script has set into a head, straight in the ring.
// Both functions do nothing once the final head is written.
#pragma once

#include "php/request/request.h"

namespace velocity {

void write_final_head(Request& request);

// Sends a 1xx head at once. The headers stay set for the final one.
void send_interim_head(Request& request, int status);

}  // namespace velocity
