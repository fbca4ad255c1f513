// Which CGI variables a request has, and their values: those of Debian's nginx, with its
// snippets/fastcgi-php.conf, after php-fpm has added its own.
#pragma once

#include "core/protocol/zygote_config.h"
#include "php/request/request.h"

namespace velocity {

// Once, in the zygote.
void prepare_cgi_variables(const ZygoteConfig& config);

// Whether some request could set that key of $_SERVER.
bool may_come_from_request(std::string_view name);
bool is_request_time(std::string_view name);

// A new array of strings, in the request's memory.
zend_array* make_cgi_variables(const Request& request);

}  // namespace velocity
