#include "core/htaccess/parser/directives.h"

#include "core/base/text.h"

namespace velocity::htaccess {

void Statement::note(std::string_view reason) const {
  scope.config.notes.push_back(fmt::format("{}: {}", origin, reason));
}

Result<> Statement::set_switch(Setting<bool>& setting) const {
  return parse_switch(words.front()).and_then([&](bool is_on) { return set(setting, is_on); });
}

Result<bool> parse_switch(std::string_view word) {
  if (equals_ignoring_case(word, "on")) return true;
  if (equals_ignoring_case(word, "off")) return false;
  return fail("it must be On or Off");
}

std::optional<int> parse_status(std::string_view word) {
  if (equals_ignoring_case(word, "permanent")) return 301;
  if (equals_ignoring_case(word, "temp")) return 302;
  if (equals_ignoring_case(word, "seeother")) return 303;
  if (equals_ignoring_case(word, "gone")) return 410;
  const auto status = parse_number<int>(word);
  return status >= 200 && status <= 599 ? status : std::nullopt;
}

}  // namespace velocity::htaccess
