// Stands between a script and its client, and compresses the response if its head allows.
#pragma once

#include "instances/server/compression/coded_stream.h"

namespace velocity {

// The exchange to answer in place of `client`. Its request has the entity tags that the script
// made.
Exchange& make_compressing_filter(Exchange& client, uring::Loop& loop, StreamEncoders& encoders);

}  // namespace velocity
