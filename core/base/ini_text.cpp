#include "core/base/ini_text.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace velocity {
namespace {

bool consists_of_words_and(std::string_view text, std::string_view others) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '_' ||
           others.find(c) != std::string_view::npos;
  });
}

bool is_for_php_to_evaluate(std::string_view value) {
  constexpr std::array kSwitches{"on", "off", "yes", "no", "true", "false"};
  return std::ranges::any_of(kSwitches,
                             [&](const char* word) { return equals_ignoring_case(value, word); }) ||
         (trim(value, " ~(").starts_with("E_") && consists_of_words_and(value, " &|^~()"));
}

}  // namespace

bool is_ini_name(std::string_view name) { return consists_of_words_and(name, ".-"); }

bool is_ban_list(std::string_view name) {
  return name == "disable_functions" || name == "disable_classes";
}

std::string format_ini_value(std::string_view value) {
  const auto text = literal_ini_text(value);
  return text ? quote_ini_text(*text) : std::string{value};
}

std::optional<std::string_view> literal_ini_text(std::string_view value) {
  if (is_for_php_to_evaluate(value)) return std::nullopt;
  if (value.size() >= 2 && value.front() == '"' && value.back() == '"') {
    value = value.substr(1, value.size() - 2);
  }
  return value;
}

std::string quote_ini_text(std::string_view text) {
  std::string quoted;
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '$') quoted += '\\';
    quoted += c;
  }
  return '"' + quoted + '"';
}

}  // namespace velocity
