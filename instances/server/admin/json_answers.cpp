#include "instances/server/admin/json_answers.h"

#include <array>
#include <nlohmann/json.hpp>

#include "instances/server/exchange/answers.h"

namespace velocity::admin {
namespace {

constexpr std::array kJsonFields{Field{"Content-Type", "application/json"},
                                 Field{"Cache-Control", "no-store"},
                                 Field{"X-Content-Type-Options", "nosniff"}};

}  // namespace

void answer_json(Exchange& exchange, int status, std::string_view json) {
  answer(exchange, status, kJsonFields, json);
}

void answer_error(Exchange& exchange, int status, std::string_view reason,
                  std::initializer_list<Field> extra_fields) {
  std::vector<Field> fields{kJsonFields.begin(), kJsonFields.end()};
  fields.insert(fields.end(), extra_fields);
  answer(exchange, status, fields, error_json(reason));
}

std::string error_json(std::string_view reason) {
  return nlohmann::json{{"error", reason}}.dump(-1, ' ', false,
                                                nlohmann::json::error_handler_t::replace);
}

}  // namespace velocity::admin
