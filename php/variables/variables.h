// A request's CGI variables, as Debian's nginx and php-fpm set them, and the places where scripts
// see them: $_SERVER, $_ENV, getenv(), filter_input() and getallheaders(). They are built on first
// use, in the request's memory.
#pragma once

#include <string_view>

#include "core/protocol/zygote_config.h"
#include "php/request/request.h"

namespace velocity {

// Once PHP has started and the environment is final.
void prepare_variables(const ZygoteConfig& config);

// Null when there is none of that name.
char* find_variable(Request& request, std::string_view name);

bool is_request_variable(Request& request, zend_string* name);

void fill_server_array(Request& request, zval* server);
void add_request_headers(Request& request, zval* headers);
void release_variables(Request& request);

}  // namespace velocity
