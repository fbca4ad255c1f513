// What .htaccess files give to the script that a request has arrived at.
#pragma once

#include "core/htaccess/engine/field_list.h"

namespace velocity::htaccess {

struct ScriptInputs {
  std::vector<Field> variables;  // They point into the state.
  std::vector<Field> ini_values;
  std::optional<FieldList> fields;  // The request's, if RequestHeader has changed them.
  // What else its page depends on, by RequestHeader or by a Vary that Header adds.
  std::string cache_variant;
  bool may_be_cached = true;
};

ScriptInputs script_inputs_of(Evaluator& evaluator);

}  // namespace velocity::htaccess
