#include "core/settings/exponential_ini.h"

#include <algorithm>

#include "core/base/text.h"

namespace velocity::settings {
namespace {

// The files pose as a PHP comment, so that a web server that runs one sends nothing.
bool is_ini_comment(std::string_view line) {
  return line.empty() || line.starts_with('#') || line.starts_with(';') || line.starts_with("<?") ||
         line.starts_with("/*") || line.starts_with("*/") || line.starts_with("?>");
}

bool is_ini_word(std::string_view name) {
  return !name.empty() && name.find_first_of(" \t[]") == std::string_view::npos;
}

IniEntry& entry_for(std::string_view section, std::string_view key,
                    std::vector<IniEntry>& entries) {
  const auto found = std::ranges::find_if(entries, [&](const IniEntry& each) {
    return equals_ignoring_case(each.section, section) && equals_ignoring_case(each.key, key);
  });
  if (found != entries.end()) return *found;
  return entries.emplace_back(IniEntry{std::string{section}, std::string{key}});
}

}  // namespace

std::string IniEntry::place() const { return fmt::format("[{}] {} in {}", section, key, path); }

Result<> merge_ini(std::string_view text, const std::string& path, std::vector<IniEntry>& entries) {
  std::string_view section;
  for (unsigned number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    line = trim(line.substr(0, line.find("##")));
    if (is_ini_comment(line)) continue;
    // The line itself stays out of the message: it may hold the token.
    const auto refuse_line = [&] {
      return fail("line {} of {} is none of [Section], Key=value, Key[]=value and Key[]", number,
                  path);
    };
    if (line.starts_with('[') && line.ends_with(']')) {
      section = trim(line.substr(1, line.size() - 2));
      if (!is_ini_word(section)) return refuse_line();
      continue;
    }

    const bool has_value = line.find('=') != std::string_view::npos;
    std::string_view name = trim(take_until(line, '='));
    const bool is_list = name.ends_with(']');
    const std::string_view key = trim(take_until(name, '['));
    if (!is_ini_word(key) || !(has_value || is_list)) return refuse_line();
    if (section.empty()) {
      return fail("line {} of {}: {} stands before any section, such as [ServerSettings]", number,
                  path, key);
    }

    IniEntry& entry = entry_for(section, key, entries);
    entry.path = path;
    if (entry.first_path.empty()) entry.first_path = path;
    Value value = text_value(std::string{trim(line)});
    if (!is_list) {
      entry.value = std::move(value);
      continue;
    }
    if (!has_value || entry.value.shape != Value::Shape::kList) entry.value = {Value::Shape::kList};
    if (!value.text.empty()) entry.value.items.push_back(std::move(value));
  }
  return {};
}

}  // namespace velocity::settings
