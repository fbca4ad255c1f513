// One pass of mod_rewrite and mod_alias over a request.
#pragma once

#include <variant>

#include "core/htaccess/engine/evaluator.h"

namespace velocity::htaccess {

struct Unchanged {};

// It is decoded once more, as under Apache. The state has its query.
struct NewPath {
  std::string path;
};

using Rewritten = std::variant<Unchanged, NewPath, Answer>;

Rewritten apply_rewrite_rules(Evaluator& evaluator);
std::optional<Answer> apply_redirections(Evaluator& evaluator);

}  // namespace velocity::htaccess
