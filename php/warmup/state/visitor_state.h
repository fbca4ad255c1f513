// What belongs to one visitor, and would be every visitor's if a warm-up left it.
#pragma once

namespace velocity {

// Warns of a session, a header or a seeded generator, and ends the session. It may bail out.
void drop_visitor_state();

}  // namespace velocity
