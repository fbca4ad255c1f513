// What a request's head says about who sent it, and the comparison of secrets.
#pragma once

#include <string_view>

#include "core/http/request.h"

namespace velocity::admin {

// Empty without one. Any other scheme may be meant for a proxy in front.
std::string_view bearer_token(const RequestHead& request);

// Takes the same time wherever the two differ. Nothing matches an empty secret.
bool matches_secret(std::string_view given, std::string_view secret);

// Whether a browser sent it for a page of another origin.
bool is_cross_origin(const RequestHead& request);
// No form can declare that, and a script of another origin would have to ask first.
bool declares_json(const RequestHead& request);

}  // namespace velocity::admin
