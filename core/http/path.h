// Between a request's target and the one spelling of its path that routing sees.
#pragma once

#include <string>
#include <string_view>

namespace velocity {

// Replaces `path` with the target's path, decoded once, with a leading slash and no empty, "." or
// ".." segment. A trailing slash stays. False for a bad escape, a NUL or a step above the root.
[[nodiscard]] bool normalise_path(std::string_view target, std::string& path);

// From the target's '?' on, or empty.
std::string_view query_suffix(std::string_view target);

// As PHP does it: a bad escape stays as it is. `plus` stands for "+", which in a cookie is no
// blank.
std::string url_decode(std::string_view text, char plus);

// Escapes a decoded path for use in a URL.
std::string encode_path(std::string_view path);

}  // namespace velocity
