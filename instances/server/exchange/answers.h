// Whole responses that the server makes itself.
#pragma once

#include <span>
#include <string_view>

#include "instances/server/exchange/exchange.h"

namespace velocity {

void answer(Exchange& exchange, int status, std::span<const Field> fields, std::string_view body);

// A plain-text page that names the status and, if given, its cause.
void answer_status(Exchange& exchange, int status, std::string_view cause = {},
                   std::span<const Field> extra_fields = {});

}  // namespace velocity
