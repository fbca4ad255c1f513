#include "core/settings/value.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace velocity::settings {
namespace {

constexpr std::size_t kDescriptionBytesMax = 300;

// A misplaced map may hold secrets at any depth, and a name may be a whole dotted key.
bool names_secret(std::string_view name) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"secret", "publisherKey", "subscriberKey", "redis", "token", "Token"});
  return std::ranges::any_of(kEndings,
                             [name](std::string_view end) { return name.ends_with(end); });
}

std::string spell(const Value& value) {
  if (value.shape == Value::Shape::kNull) return "null";
  if (value.shape == Value::Shape::kBoolean) return value.text;
  if (value.shape == Value::Shape::kText) return '"' + value.text + '"';

  const bool is_map = value.shape == Value::Shape::kMap;
  std::string items;
  for (const Value& item : value.items) {
    if (!items.empty()) items += ", ";
    if (is_map) items += '"' + item.name + "\": ";
    items += names_secret(item.name) ? std::string{"(hidden)"} : spell(item);
  }
  return is_map ? '{' + items + '}' : '[' + items + ']';
}

}  // namespace

Value text_value(std::string text) { return {Value::Shape::kText, std::move(text)}; }

std::string describe(const Value& value) {
  const std::string whole = spell(value);
  return whole.size() > kDescriptionBytesMax ? whole.substr(0, kDescriptionBytesMax) + "..."
                                             : whole;
}

}  // namespace velocity::settings
