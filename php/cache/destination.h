// Which server and application this PHP belongs to.
#pragma once

#include "php/cache/server_client.h"

namespace velocity {

// Once, in the zygote; `address` is empty without a cache or a hub. A process that does not call
// this finds its server by the environment, or by where its script lies.
void use_worker_address(std::string address);
[[nodiscard]] bool has_worker_address();

// Nothing for a worker whose address is empty.
std::optional<Destination> find_destination();

}  // namespace velocity
