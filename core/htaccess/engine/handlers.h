// What handlers and types say about the file that a request has arrived at.
#pragma once

#include "core/htaccess/engine/evaluator.h"

namespace velocity::htaccess {

// Where Apache would send a script's source, or run a file that is no script here, nothing is sent.
std::optional<Answer> check_script(Evaluator& evaluator);
std::optional<Answer> check_static_file(Evaluator& evaluator);

// Each is empty where it is as usual.
struct Representation {
  std::string media_type;
  std::string encoding;
};

Representation representation_of_file(Evaluator& evaluator);

}  // namespace velocity::htaccess
