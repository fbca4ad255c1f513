// The ini values that depend on the request: php.ini's [HOST=] and [PATH=] sections, php_value in
// .htaccess files, and the .user.ini files from the document root down to the script.
#pragma once

#include "php/request/request.h"

namespace velocity {

// As a request starts. PHP undoes the changes at its end.
void apply_local_ini(const Request& request);

// The part that does not depend on the host. `directory` ends in a slash, and `htaccess_values` are
// as in a ScriptRequest.
void apply_directory_ini(std::string_view directory, std::size_t root_bytes,
                         std::string_view htaccess_values);

}  // namespace velocity
