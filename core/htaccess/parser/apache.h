// The Apache that a file may take this server for: a late 2.4 with mod_php.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/htaccess/parser/condition.h"

namespace velocity::htaccess {

// The argument of <IfModule>, such as mod_rewrite.c or !rewrite_module.
bool meets_module_test(std::string_view argument);
// The arguments of <IfVersion>.
Result<bool> has_version(std::span<const std::string> words, PatternCompiler& patterns);

// Of the directives that are not read: those whose job the server does anyway, or that only shape
// what it never makes.
bool is_needless(std::string_view name, std::string_view arguments);
// And those that may keep a visitor out.
bool may_restrict(std::string_view name, std::string_view arguments);

}  // namespace velocity::htaccess
