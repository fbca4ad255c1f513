// Finds what a request loads that the warm-up did not, for core/protocol/notes.h.
#pragma once

#include "core/protocol/zygote_config.h"
#include "php/request/request.h"

namespace velocity {

// Once the warm state is final.
void prepare_note_taking(WarmupConfig::Notes wanted);

// After the script, while PHP's tables still stand.
void send_notes(Request& request);

}  // namespace velocity
