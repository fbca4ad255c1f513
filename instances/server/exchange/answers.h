// Whole responses that the server makes itself.
#pragma once

#include <span>
#include <string_view>

#include "instances/server/exchange/exchange.h"

namespace velocity {

void answer(Exchange& exchange, int status, std::span<const Field> fields, std::string_view body);

// A site's own pages for the server's errors. A request's record says which it gets.
class ErrorPages {
 public:
  // False if it has no page for that status. It must answer at once, and add `fields`.
  virtual bool answer(Exchange& exchange, int status, std::span<const Field> fields) const = 0;

 protected:
  ~ErrorPages() = default;
};

// The site's page for that status, or else plain text that names it and, if given, its cause.
void answer_status(Exchange& exchange, int status, std::string_view cause = {},
                   std::span<const Field> extra_fields = {});

}  // namespace velocity
