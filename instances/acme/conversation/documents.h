// Reads the JSON that an authority sends. Whatever is missing or of another type counts as empty.
#pragma once

#include <ctime>
#include <nlohmann/json.hpp>
#include <optional>

#include "instances/acme/conversation/problem.h"

namespace velocity::acme {

using Json = nlohmann::json;

Json document_in(const Response& response);
const Json& member_of(const Json& object, const char* name);
std::string text_of(const Json& object, const char* name);
// RFC 3339, section 5.6.
std::optional<std::time_t> time_of(const Json& object, const char* name);
// From a problem document (RFC 8555, section 6.7).
Problem problem_in(const Json& document);

}  // namespace velocity::acme
