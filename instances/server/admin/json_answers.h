// The answers of the routes below /Q/, which no cache may keep.
#pragma once

#include <initializer_list>
#include <string>

#include "instances/server/exchange/exchange.h"

namespace velocity::admin {

void answer_json(Exchange& exchange, int status, std::string_view json);
void answer_error(Exchange& exchange, int status, std::string_view reason,
                  std::initializer_list<Field> extra_fields = {});

// {"error": reason}
std::string error_json(std::string_view reason);

}  // namespace velocity::admin
