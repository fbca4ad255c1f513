#include "core/settings/nearest.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/text.h"

namespace velocity::settings {
namespace {

constexpr std::size_t kComparedBytesMax = 200;

// Levenshtein's distance, a row at a time.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (to_lower(letter) == to_lower(b[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

}  // namespace

std::string nearest_name(std::string_view word, std::span<const std::string> names) {
  const auto remoteness = [word](std::string_view name) {
    return std::pair{!equals_ignoring_case(last_part(word), last_part(name)),
                     edit_distance(word.substr(0, kComparedBytesMax), name)};
  };
  return *std::ranges::min_element(names, {}, remoteness);
}

}  // namespace velocity::settings
