// mbstring gets no request start, which would undo mb_internal_encoding() and its kin. Its order of
// detection is the one thing that only a request start takes from the ini values. Both may bail
// out.
#pragma once

namespace velocity {

// As the warm-up ends.
void note_detect_order();
// Follows the request's .user.ini, unless the warm-up chose an order with mb_detect_order().
void refresh_detect_order();

}  // namespace velocity
