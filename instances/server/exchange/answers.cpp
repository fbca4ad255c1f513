#include "instances/server/exchange/answers.h"

#include <fmt/core.h>

#include <string>
#include <vector>

namespace velocity {

void answer(Exchange& exchange, int status, std::span<const Field> fields, std::string_view body) {
  exchange.start({.status = status, .fields = fields, .content_length = body.size()});
  exchange.write(body);
  exchange.finish();
}

void answer_status(Exchange& exchange, int status, std::string_view cause,
                   std::span<const Field> extra_fields) {
  // A request has one answer at most, and a page that fails must not ask for itself.
  const auto pages = std::exchange(exchange.record().error_pages, nullptr);
  if (pages && pages->answer(exchange, status, extra_fields)) return;

  std::vector<Field> fields{{"Content-Type", "text/plain; charset=utf-8"},
                            {"X-Content-Type-Options", "nosniff"}};
  fields.insert(fields.end(), extra_fields.begin(), extra_fields.end());
  const std::string body =
      fmt::format("{} {}{}{}\n", status, reason_phrase(status), cause.empty() ? "" : ": ", cause);
  answer(exchange, status, fields, body);
}

}  // namespace velocity
