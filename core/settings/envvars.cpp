#include "core/settings/envvars.h"

#include "core/base/text.h"

namespace velocity::settings {
namespace {

constexpr std::string_view kBlanks = " \t";

std::string_view first_word(std::string_view text) {
  if (text.starts_with('"') || text.starts_with('\'')) {
    const std::size_t end = text.find(text.front(), 1);
    if (end != std::string_view::npos) return text.substr(1, end - 1);
  }
  if (text.starts_with('#')) return {};
  return text.substr(0, text.find_first_of(" \t;"));
}

}  // namespace

Variables parse_envvars(std::string_view text) {
  Variables variables;
  while (!text.empty()) {
    std::string_view line = trim(take_line(text));
    if (line.starts_with('#') || line.find('=') == std::string_view::npos) continue;
    if (line.starts_with("export ") || line.starts_with("export\t")) {
      line.remove_prefix(line.find_first_of(kBlanks));
    }
    const std::string name{trim(take_until(line, '='))};
    variables[name] = first_word(trim(line));
  }
  return variables;
}

}  // namespace velocity::settings
