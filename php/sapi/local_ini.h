// The ini values that depend on the request: php.ini's [HOST=] and [PATH=] sections, and the
// .user.ini files from the document root down to the script.
#pragma once

#include "php/sapi/request.h"

namespace velocity {

// As a request starts. PHP undoes the changes at its end.
void apply_local_ini(const Request& request);

}  // namespace velocity
