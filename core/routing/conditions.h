// What a rule's conditions make of a request's method, headers, cookies and query.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/http/request.h"
#include "core/routing/site.h"

namespace velocity {

// GET stands for HEAD too. Frameworks ignore a method's letter case, and so does this.
bool lists_method(std::span<const std::string> methods, std::string_view method);

enum class Match {
  kNo,
  kYes,
  kMixed,   // The name was sent several times, and only some of its values match.
  kGaveUp,  // The expression backtracks too much.
};

// Cookies and parameters are read as PHP reads them, so that no other spelling gets past a rule.
// `query` is as sent, without its '?'.
Match match(const ValueCondition& condition, std::span<const Field> fields, std::string_view query);

}  // namespace velocity
