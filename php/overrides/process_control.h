// libphp is built for consoles, and has functions that php-fpm lacks. This keeps what a script does
// with them away from its response and from the next request.
#pragma once

namespace velocity {

// Once PHP has started.
void contain_process_control();

}  // namespace velocity
