#include "core/http/media_types.h"

#include <algorithm>

#include "core/base/text.h"

namespace velocity {
namespace {

constexpr std::string_view kBlanks = " \t\r";

std::string lower_case(std::string_view text) {
  std::string lower{text};
  std::ranges::transform(lower, lower.begin(), to_lower);
  return lower;
}

std::string_view take_word(std::string_view& line) {
  line = trim(line, kBlanks);
  const std::string_view word = line.substr(0, line.find_first_of(kBlanks));
  line.remove_prefix(word.size());
  return word;
}

}  // namespace

MediaTypes::MediaTypes(std::string_view table) {
  while (!table.empty()) {
    std::string_view line = take_until(table, '\n');
    line = line.substr(0, line.find('#'));
    const std::string_view type = take_word(line);
    while (!line.empty()) by_extension_->try_emplace(lower_case(take_word(line)), type);
  }
}

std::string_view MediaTypes::of(std::string_view path) const {
  if (const std::size_t dot = path.rfind('.'); dot != std::string_view::npos) {
    const auto found = by_extension_->find(lower_case(path.substr(dot + 1)));
    if (found != by_extension_->end()) return found->second;
  }
  return "application/octet-stream";
}

}  // namespace velocity
