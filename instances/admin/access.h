// Who may use the routes below /Q/, judged from a request's head alone.
#pragma once

#include <ctime>
#include <string>

#include "core/http/request.h"
#include "core/settings/settings.h"

namespace velocity::admin {

enum class Proof { kNone, kMetricsToken, kCookie, kToken };

inline constexpr std::chrono::seconds kLoginLifetime = std::chrono::hours{12};

Proof find_proof(const RequestHead& request, const Settings& settings, std::time_t now);

// Takes the same time wherever the two differ. Nothing matches an empty secret.
bool matches_secret(std::string_view given, std::string_view secret);

// Values for Set-Cookie. A login is its own expiry, signed with the token, so any instance can
// check it, it outlives reloads, and a new token ends it.
std::string login_cookie(const RequestHead& request, std::string_view token, std::time_t now,
                         bool secure);
std::string logout_cookie(const RequestHead& request, bool secure);

// Whether a browser sent it for a page of another origin.
bool is_cross_origin(const RequestHead& request);
// No form can declare that, and a script of another origin would have to ask first.
bool declares_json(const RequestHead& request);

}  // namespace velocity::admin
