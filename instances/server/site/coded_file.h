// Sends the whole of a static file whose answer depends on Accept-Encoding.
#pragma once

#include "instances/server/site/static_file.h"

namespace velocity {

// `head` is that of the plain file. A sibling comes before a variant of the server's own making.
void send_in_best_coding(Exchange& exchange, const StaticFile& file, const ResponseHead& head);

}  // namespace velocity
