// SERVER_NAME, by which PHP picks a [HOST=] section of php.ini. As under nginx, a client must not
// be able to reach a site under a name that sheds the site's section.
#pragma once

#include <string_view>

#include "core/protocol/worker_messages.h"
#include "core/protocol/zygote_config.h"

namespace velocity {

// Once, in the zygote, when PHP has read its ini files.
void prepare_server_names(const ZygoteConfig& config);

// Whether php.ini has a [HOST=] section for this application, and not only for others.
bool has_own_host_sections();

// Where it is the client's own word, it has the client's letter case.
std::string_view server_name(const ScriptRequest& message);

}  // namespace velocity
