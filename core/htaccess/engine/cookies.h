// The cookies that rules set with the flag CO.
#pragma once

#include <ctime>
#include <string>
#include <vector>

namespace velocity::htaccess {

// From NAME:VALUE:DOMAIN[:MINUTES[:PATH[:SECURE[:HTTPONLY[:SAMESITE]]]]] to a value of Set-Cookie.
// The first of a name counts.
void add_cookie(std::string_view flag, std::time_t now, std::vector<std::string>& cookies);

}  // namespace velocity::htaccess
