#include "core/settings/nearest.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <vector>

#include "core/base/text.h"

namespace velocity::settings {
namespace {

constexpr std::size_t kComparedBytesMax = 200;
constexpr std::size_t kLongNameBytes = 8;

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return to_lower(a[i - 1]) == to_lower(b[j - 1]);
  };
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      cost[i][j] = std::min(
          {cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

bool is_misspelling(std::string_view word, std::string_view name) {
  const std::size_t edits_max = last_part(name).size() >= kLongNameBytes ? 2 : 1;
  if (word.size() > name.size() + edits_max || name.size() > word.size() + edits_max) return false;
  return edit_distance(word, name) <= edits_max;
}

std::string nearest_name(std::string_view word, std::span<const std::string> names) {
  const auto remoteness = [word](std::string_view name) {
    return std::tuple{!is_misspelling(word, name),
                      !equals_ignoring_case(last_part(word), last_part(name)),
                      edit_distance(word.substr(0, kComparedBytesMax), name)};
  };
  return *std::ranges::min_element(names, {}, remoteness);
}

}  // namespace velocity::settings
