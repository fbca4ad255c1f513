// Apache's expressions, as in <If>, `Require expr` and `expr=`.
#pragma once

#include "core/htaccess/parser/condition.h"

namespace velocity::htaccess {

Result<Condition> parse_expression(std::string_view text, PatternCompiler& patterns);

}  // namespace velocity::htaccess
